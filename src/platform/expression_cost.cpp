#include "platform/expression_cost.h"

#include <algorithm>

namespace dalang {
namespace {

/// Later conditions of a filter see only the rows that passed the earlier ones.
constexpr double kLaterConditionShare = 0.4;
/// Against a step of the same type.
constexpr double kPatternSteps = 5;
constexpr double kDecimalComparisonSteps = 0.5;

}  // namespace

double expression_cost(const Expr& expr, const RelationalProfile& profile) {
  if (expr.args.empty()) return 0;
  const TypeId type = expr.args[0]->type.id();
  double total = type == TypeId::Decimal ? profile.decimal_step * (is_comparison(expr) ? kDecimalComparisonSteps : 1)
                 : type == TypeId::Text  ? profile.text_step
                                         : profile.step;
  if (expr.calls("like")) total *= kPatternSteps;
  if (expr.calls("and") || expr.calls("or")) return total + conditions_cost(expr.args, profile);
  for (const auto& arg : expr.args) total += expression_cost(*arg, profile);
  return total;
}

double conditions_cost(const Exprs& predicates, const RelationalProfile& profile) {
  double total = 0;
  for (size_t i = 0; i < predicates.size(); ++i) {
    total += expression_cost(*predicates[i], profile) * (i == 0 ? 1 : kLaterConditionShare);
  }
  return total;
}

double scanned_row_cost(const Scan& scan, double passing, const RelationalProfile& profile) {
  ColumnSet filtered;
  for (const auto& filter : scan.filters) collect_columns(*filter, filtered);
  size_t tested_fields = 0;
  size_t read_fields = 0;
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    read_fields = std::max(read_fields, scan.fields[i] + 1);
    if (filtered.contains(scan.columns[i].id)) tested_fields = std::max(tested_fields, scan.fields[i] + 1);
  }
  const double passed_over =
      static_cast<double>(tested_fields) + passing * static_cast<double>(read_fields - tested_fields);
  return static_cast<double>(scan.columns.size()) * profile.scan_value + passed_over * profile.scan_field +
         conditions_cost(scan.filters, profile);
}

}  // namespace dalang
