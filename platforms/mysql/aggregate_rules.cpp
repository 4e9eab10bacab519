// The aggregate and window functions that the server computes as DuckDB does.
#include <fmt/format.h>

#include "rules.h"

namespace dalang::mysql {
namespace {

/// The server's own average is a decimal that it has rounded already. DuckDB divides the unscaled sum.
Sql exact_average(const CallSite& call) {
  const std::string unit = decimal_text(power_of_ten(call.args[0]->type.scale()), 0);
  if (unit == "1") return "(CAST(SUM{[}{0}{]} AS DOUBLE) / COUNT{[}{0}{]})";
  return "(CAST(SUM{[}{0}{]} * " + unit + " AS DOUBLE) / (COUNT{[}{0}{]} * " + unit + "e0))";
}

/// A window subtracts the rows that leave its frame, which leaves their rounding errors behind. The addition fails on
/// an infinity, and the one inside makes the two zeros one for DISTINCT.
RuleForm of_doubles(const char* function) {
  return [function](const CallSite& call) -> Sql {
    if (call.in_window) return std::nullopt;
    return fmt::format("({}{{[}}{{0}}{}{{]}} + 0e0)", function, call.aggregate->distinct ? " + 0e0" : "");
  };
}

RuleForm without_distinct(RuleForm form) {
  return [form = std::move(form)](const CallSite& call) { return call.aggregate->distinct ? Sql() : form(call); };
}

}  // namespace

Rules aggregate_rules() {
  Rules rules = {
      {"count", {}, "COUNT{[}*{]}"},
      {"count", {kFloats}, "COUNT{[}{0} + 0e0{]}"},
      {"count", {TypeSet::any()}, "COUNT{[}{0}{]}"},
      {"sum", {kExact | kBoolean}, "SUM{[}{0}{]}"},
      {"count_if", {kBoolean}, "SUM{[}{0}{]}"},
      {"avg", {kExact}, exact_average},
      {"min", {kSortable}, "MIN{[}{0}{]}"},
      {"max", {kSortable}, "MAX{[}{0}{]}"},
      {"bool_and", {kBoolean}, "MIN{[}{0}{]}"},
      {"bool_or", {kBoolean}, "MAX{[}{0}{]}"},
      {"sum", {kDouble}, of_doubles("SUM")},
      {"avg", {kDouble}, of_doubles("AVG")},
      {"var_pop", {kDouble}, without_distinct(of_doubles("VAR_POP"))},
      {"var_samp", {kDouble}, without_distinct(of_doubles("VAR_SAMP"))},
      {"variance", {kDouble}, without_distinct(of_doubles("VAR_SAMP"))},
      {"stddev_pop", {kDouble}, without_distinct(of_doubles("STDDEV_POP"))},
      {"stddev_samp", {kDouble}, without_distinct(of_doubles("STDDEV_SAMP"))},
      {"stddev", {kDouble}, without_distinct(of_doubles("STDDEV_SAMP"))},

      {"row_number", {}, "ROW_NUMBER{[}{]}"},
      {"rank", {}, "RANK{[}{]}"},
      {"dense_rank", {}, "DENSE_RANK{[}{]}"},
      {"ntile", {kIntegers}, with_counts("NTILE{[}{0}{]}", {{0, 1}})},
      {"first_value", {kSortable}, "FIRST_VALUE{[}{0}{]}"},
      {"last_value", {kSortable}, "LAST_VALUE{[}{0}{]}"},
      {"nth_value", {kSortable, kIntegers}, with_counts("NTH_VALUE{[}{0}, {1}{]}", {{1, 1}})},
  };
  for (const auto& [name, function] : {std::pair("lag", "LAG"), std::pair("lead", "LEAD")}) {
    rules.push_back({name, {kSortable}, function + std::string("{[}{0}{]}")});
    rules.push_back({name, {kSortable, kIntegers}, with_counts(function + std::string("{[}{0}, {1}{]}"), {{1, 0}})});
  }
  return rules;
}

}  // namespace dalang::mysql
