#pragma once

#include "sql/front_end.h"
#include "sql/references.h"

namespace dalang {

/// Sets the table of each reference that has none, asking all catalogs at once, and drops guesses that name none.
/// A bare name that the default source has is not looked for elsewhere.
/// Throws QueryError for a name that several sources have, or none; it may then suggest one of `other_names`.
std::map<const SourceTable*, Catalog*> resolve_tables(std::vector<TableReference>& references, const QueryText& text,
                                                      const std::vector<NamedCatalog>& catalogs,
                                                      const std::vector<std::string>& other_names = {});

}  // namespace dalang
