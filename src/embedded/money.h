// decimal_div and decimal_avg in the embedded DuckDB.
#pragma once

#include <string_view>

#include "embedded/duckdb_c.h"

namespace dalang::embedded {

/// A registered function has one result type, so this one gives the quotient's digits as a DECIMAL(38, 0). The macro
/// `decimal_div` multiplies them by the unit of the last place, which has the type that was asked for.
constexpr std::string_view kQuotientDigits = "dalang_decimal_div";

void add_money_functions(duckdb_database database);

}  // namespace dalang::embedded
