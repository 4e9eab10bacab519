#pragma once

#include "dalang/report.h"
#include "sql/relation.h"

namespace dalang {

/// What EXPLAIN gives: a column `plan`, with a row for each line of the text, or one row of JSON.
Relation explain_rows(const Report& report, bool as_json, ColumnFactory& columns);

}  // namespace dalang
