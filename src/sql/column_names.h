// Columns whose names differ only in case, which a source may have and DuckDB may not.
#pragma once

#include "sql/references.h"

namespace dalang {

/// A table's fields under names that differ in more than case. Throws QueryError if it has none.
std::vector<Field> distinct_fields(const SourceTable& table);

/// DuckDB would take the name of a column that had to be renamed for its twin. So this puts the new name in its place,
/// or throws QueryError if the name could mean something else.
void reach_renamed_columns(const SourceTable& table, const std::vector<TableReference>& references, QueryText& text);

}  // namespace dalang
