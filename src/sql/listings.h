// SHOW TABLES and its kin. DuckDB would list its own, empty catalog.
#pragma once

#include "sql/front_end.h"

namespace dalang {

/// Whether the query has a word that starts a listing, and so may need tables that it does not name.
bool may_list_tables(const std::vector<Token>& tokens);

/// Replaces each listing in the text, be it the statement or a subquery, with a query that gives its rows.
/// Throws QueryError and the sources' errors.
void replace_listings(QueryText& text, const std::vector<NamedCatalog>& catalogs, const std::vector<NamedInput>& inputs,
                      EmbeddedConnection& connection);

}  // namespace dalang
