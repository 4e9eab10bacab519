#include "dalang/platform/relational_cost.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dalang/plan/properties.h"
#include "dalang/sqlgen/sql_form.h"

namespace dalang {
namespace {

/// Later conditions of a filter see only the rows that passed the earlier ones.
constexpr double kLaterConditionShare = 0.4;
/// Fetching a row that lies next to the last one, relative to one that lies anywhere.
constexpr double kClusteredFetchShare = 0.15;
/// Starting, merging and ending one group's decimal sum, in steps of decimal arithmetic.
constexpr double kDecimalStateSteps = 25;
/// Up to this many groups stay in the processor's caches. Each doubling past it adds half to the cost of a row.
constexpr double kCachedGroups = 32'768;

class Pricer {
 public:
  Pricer(const NodePtr& node, const std::string& platform, const RelationalProfile& profile, Estimates& estimates)
      : node_(node), platform_(platform), profile_(profile), estimates_(estimates), rows_(rows(node)) {}

  std::vector<Method> operator()(const Scan& scan) const {
    const TableStatistics& table = estimates_.table(*scan.table);
    const double per_row = row_work(scan);
    std::vector<Method> methods = {{{.cpu_ns = table.rows.expected * (profile_.scan_row + per_row) * table.scan_factor,
                                     .disk_bytes = profile_.reads_whole_rows ? table.bytes : 0}}};
    if (!profile_.uses_indexes) return methods;
    for (const auto& index : scan.table->indexes) {
      const Exprs usable = index_conditions(scan, index);
      if (usable.empty()) continue;
      const double found = table.rows.expected * estimates_.selectivity(scan, usable);
      methods.push_back({{.cpu_ns = profile_.index_probe + found * (fetch(table, index) + per_row)}});
    }
    return methods;
  }

  std::vector<Method> operator()(const Filter& filter) const {
    return cpu(input_rows(0) * conditions(filter.predicates));
  }

  std::vector<Method> operator()(const Join& join) const {
    const Exprs keys = join_keys(*node_);
    const double left = input_rows(0);
    const double right = input_rows(1);
    const bool counts_matches = join.kind == JoinKind::Single && !join.conditions.empty();
    const double output =
        rows_ * (profile_.join_output + conditions(join.conditions)) + (counts_matches ? window_pass(left) : 0);
    if (keys.empty() && (join.tests.empty() || !join.conditions.empty()))
      return cpu(left * right * (profile_.loop_pair + conditions(join.conditions)) + output);

    // Engines build on the smaller side of most joins, but a subquery's result is always what they hash.
    const bool symmetric = join.kind == JoinKind::Inner || (profile_.reverses_semi_joins || !profile_.uses_indexes);
    const size_t built = symmetric && left < right && join.kind != JoinKind::Mark ? 0 : 1;
    std::vector<Method> methods = {
        {{.cpu_ns = input_rows(built) * profile_.hash_build + input_rows(1 - built) * profile_.hash_probe + output,
          .memory_bytes = input_rows(built) * estimates_.row_bytes(node_->inputs[built])}}};
    if (!profile_.uses_indexes || join.kind == JoinKind::Full) return methods;
    add_lookups(keys, 1, output, methods);
    if (join.kind == JoinKind::Inner || (join.kind == JoinKind::Semi && profile_.reverses_semi_joins)) {
      add_lookups(keys, 0, output, methods);
    }
    return methods;
  }

  std::vector<Method> operator()(const Aggregate& aggregate) const {
    double per_row = 0;
    double per_group = profile_.new_group;
    if (!aggregate.groups.empty()) {
      per_row += profile_.group_row * (1 + 0.3 * static_cast<double>(aggregate.groups.size() - 1));
    }
    for (const auto& call : aggregate.calls) {
      const bool decimal = !call.args.empty() && call.args[0]->type.id() == TypeId::Decimal && call.function != "count";
      per_row += profile_.aggregate_row + (decimal ? profile_.decimal_step : 0);
      per_group += decimal ? kDecimalStateSteps * profile_.decimal_step : 0;
      if (call.distinct || !call.order.empty()) per_row += profile_.new_group;
    }
    per_row = expressions() + per_row * (1 + std::log2(std::max(rows_ / kCachedGroups, 1.0)) / 2);
    const auto passes = static_cast<double>(std::max<size_t>(aggregate.sets.size(), 1));
    return {{{.cpu_ns = input_rows(0) * per_row * passes + rows_ * per_group,
              .memory_bytes = rows_ * estimates_.row_bytes(node_)}}};
  }

  std::vector<Method> operator()(const Sort& sort) const {
    const double kept = sort.limit ? std::min(rows_ + static_cast<double>(sort.limit->offset), input_rows(0)) : rows_;
    const double comparisons = input_rows(0) + kept * std::log2(kept + 2);
    return {{{.cpu_ns = comparisons * profile_.sort_comparison, .memory_bytes = kept * estimates_.row_bytes(node_)}}};
  }

  std::vector<Method> operator()(const Window& window) const {
    // DISTINCT and IGNORE NULLS take a pass of their own.
    double passes = 0;
    for (const auto& call : window.calls) passes += call.call.distinct || call.ignore_nulls ? 2 : 1;
    return {{{.cpu_ns = passes * window_pass(rows_) + rows_ * expressions(),
              .memory_bytes = rows_ * estimates_.row_bytes(node_)}}};
  }

  std::vector<Method> operator()(const SetOperation& set) const {
    if (set.kind == SetOperation::Kind::Union) return cpu(rows_ * profile_.step);
    // To keep duplicates, most engines number them.
    const double numbering = set.all ? window_pass(input_rows(0)) + window_pass(input_rows(1)) : 0;
    return cpu(input_rows(0) * profile_.hash_build + input_rows(1) * profile_.hash_probe + numbering);
  }

  std::vector<Method> operator()(const Extension& extension) const {
    std::vector<double> inputs;
    for (const auto& input : node_->inputs) inputs.push_back(rows(input));
    const SqlForm* form = find_sql_form(*extension.op, profile_.dialect);
    if (form != nullptr && form->cost) return {{form->cost(inputs, rows_)}};
    return cpu(std::accumulate(inputs.begin(), inputs.end(), rows_) * profile_.group_row);
  }

  /// Operators that do a little for each row.
  std::vector<Method> operator()(const auto& /*op*/) const {
    return cpu(rows_ * (profile_.step + (node_->is<Values>() ? 0 : expressions())));
  }

 private:
  static std::vector<Method> cpu(double nanoseconds) { return {{{.cpu_ns = nanoseconds}}}; }
  double rows(const NodePtr& node) const { return estimates_.rows(node).expected; }
  double input_rows(size_t index) const { return rows(node_->inputs[index]); }

  double window_pass(double count) const {
    return count * (profile_.window_row + profile_.sort_comparison * std::log2(count + 2));
  }

  double work(const Expr& expr) const {
    if (expr.args.empty()) return 0;
    const TypeId type = expr.args[0]->type.id();
    double total = type == TypeId::Decimal ? profile_.decimal_step
                   : type == TypeId::Text  ? profile_.text_step
                                           : profile_.step;
    if (expr.calls("like")) total *= 3;
    for (const auto& arg : expr.args) total += work(*arg);
    return total;
  }

  double expressions() const {
    double total = 0;
    for_each_expr(node_->op, [&](const ExprPtr& expr) { total += work(*expr); });
    return total;
  }

  double conditions(const Exprs& predicates) const {
    double total = 0;
    for (size_t i = 0; i < predicates.size(); ++i) total += work(*predicates[i]) * (i == 0 ? 1 : kLaterConditionShare);
    return total;
  }

  double row_work(const Scan& scan) const {
    return static_cast<double>(scan.columns.size()) * profile_.scan_value + conditions(scan.filters);
  }

  double fetch(const TableStatistics& table, const Index& index) const {
    const double clustering = table.columns.empty() ? 0 : table.columns[index.fields[0]].clustering;
    return profile_.index_row * (1 - (1 - kClusteredFetchShare) * clustering * clustering);
  }

  static bool is_field(const Expr& expr, const Scan& scan, size_t field) {
    const auto* ref = expr.as<ColumnRef>();
    if (ref == nullptr) return false;
    const auto found = std::ranges::find(scan.columns, ref->id, &Column::id);
    return found != scan.columns.end() && scan.fields[found - scan.columns.begin()] == field;
  }

  /// The scan's filters that the index can answer: equalities on its first fields, then a range on one more.
  static Exprs index_conditions(const Scan& scan, const Index& index) {
    Exprs usable;
    for (size_t field : index.fields) {
      bool fixed = false;
      for (const auto& filter : scan.filters) {
        const bool equality = filter->calls("=") || filter->calls("in");
        // Text is compared by bytes, which is seldom the order of its index.
        const bool range = is_comparison(*filter) && !filter->calls("<>") && filter->args[0]->type != TypeId::Text;
        if (!(equality || range) || !is_field(*filter->args[0], scan, field) || !columns_of(*filter->args[1]).empty())
          continue;
        usable.push_back(filter);
        fixed |= equality;
      }
      if (!fixed) break;
    }
    return usable;
  }

  /// For each index that covers some keys of the input at `side`: looking up each row of the other input in it.
  void add_lookups(const Exprs& keys, size_t side, double output, std::vector<Method>& methods) const {
    const NodePtr& inner = node_->inputs[side];
    const auto* scan = inner->as<Scan>();
    if (scan == nullptr || scan->table->platform != platform_) return;
    const TableStatistics& table = estimates_.table(*scan->table);
    for (const auto& index : scan->table->indexes) {
      double distinct = 1;
      size_t covered = 0;
      for (size_t field : index.fields) {
        const auto key = std::ranges::find_if(keys, [&](const ExprPtr& equality) {
          return equality->calls("=") && is_field(*equality->args[side], *scan, field);
        });
        if (key == keys.end()) break;
        const auto known = table.columns.empty() ? std::nullopt : table.columns[field].distinct;
        distinct *= known.value_or(estimates_.distinct(inner, *(*key)->args[side]));
        ++covered;
      }
      if (covered == 0) continue;
      const bool unique = index.unique && covered == index.fields.size();
      const double found = unique ? 1 : std::max(1.0, table.rows.expected / std::max(distinct, 1.0));
      const double per_probe = profile_.index_probe + found * (fetch(table, index) + row_work(*scan));
      methods.push_back({{.cpu_ns = input_rows(1 - side) * per_probe + output}, side});
    }
  }

  const NodePtr& node_;
  const std::string& platform_;
  const RelationalProfile& profile_;
  Estimates& estimates_;
  double rows_;
};

}  // namespace

std::vector<Method> relational_methods(const NodePtr& node, const std::string& platform,
                                       const RelationalProfile& profile, Estimates& estimates) {
  return std::visit(Pricer(node, platform, profile, estimates), node->op);
}

}  // namespace dalang
