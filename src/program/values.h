// Types and rows that a program spells out. These throw QueryError.
#pragma once

#include "dalang/argument.h"
#include "dalang/platform/embedded.h"
#include "sql/relation.h"

namespace dalang {

/// The fields that the arguments `types` and, if given, `names` describe. DuckDB reads any but the simplest types.
std::vector<Field> declared_fields(const Arguments& arguments, const std::function<EmbeddedConnection&()>& connection);

/// The rows of a `values` step.
Relation lower_values(const std::vector<Field>& fields, const Argument::List& rows, ColumnFactory& columns);

}  // namespace dalang
