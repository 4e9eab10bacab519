// The functions that SQLite can compute exactly, and how each is written.
#pragma once

#include "dalang/sqlgen/dialect.h"

namespace dalang::sqlite {

std::vector<FunctionRule> function_rules();
std::vector<FunctionRule> aggregate_rules();

/// The checked cast of `operand`.
std::string cast_call(const std::string& operand, const Type& from, const Type& to, bool null_on_failure = false);
/// An operand of the Integer form with more digits after the point. The result must be known to fit.
std::string scaled_up(const std::string& operand, int digits);

}  // namespace dalang::sqlite
