#pragma once

#include "sql/query_text.h"

namespace dalang {

/// The query with each `decimal_avg` that has DISTINCT, FILTER or OVER spelt as `decimal_div` of a sum and a count
/// that have them. It is a macro, and DuckDB allows none of those on a macro.
std::string spell_out_decimal_averages(const QueryText& text);

}  // namespace dalang
