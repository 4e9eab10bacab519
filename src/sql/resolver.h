#pragma once

#include "sql/front_end.h"
#include "sql/references.h"

namespace dalang {

/// Sets each reference's table, asking all catalogs at once, and drops guesses that name none.
/// Throws QueryError for a name that no source has, or that several have.
std::map<const SourceTable*, Catalog*> resolve_tables(std::vector<TableReference>& references, const QueryText& text,
                                                      const std::vector<NamedCatalog>& catalogs);

}  // namespace dalang
