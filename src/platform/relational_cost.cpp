#include "dalang/platform/relational_cost.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "dalang/plan/properties.h"
#include "dalang/sqlgen/sql_form.h"
#include "platform/expression_cost.h"
#include "platform/index_cost.h"

namespace dalang {
namespace {

/// Starting, merging and ending one group's decimal sum, in steps of decimal arithmetic.
constexpr double kDecimalStateSteps = 12;

class Pricer {
 public:
  Pricer(const NodePtr& node, const std::string& platform, const RelationalProfile& profile, Estimates& estimates)
      : node_(node), platform_(platform), profile_(profile), estimates_(estimates), rows_(rows(node)) {}

  std::vector<Method> operator()(const Scan& scan) const {
    const TableStatistics& table = estimates_.table(*scan.table);
    const double per_row = profile_.scan_row + scanned_row_cost(scan, passing_share(node_, estimates_), profile_);
    std::vector<Method> methods = {{{.cpu_ns = table.rows.expected * per_row * table.scan_factor,
                                     .disk_bytes = profile_.reads_whole_rows ? table.bytes : 0}}};
    if (profile_.uses_indexes) std::ranges::move(index_scans(node_, profile_, estimates_), std::back_inserter(methods));
    return methods;
  }

  std::vector<Method> operator()(const Filter& filter) const {
    return cpu(input_rows(0) * conditions(filter.predicates));
  }

  std::vector<Method> operator()(const Join& join) const {
    std::vector<Method> methods = {{unindexed(join)}};
    const bool reversible =
        join.kind == JoinKind::Inner || (join.kind == JoinKind::Semi && profile_.reverses_semi_joins);
    for (size_t side = reversible ? 0 : 1; side < 2 && profile_.uses_indexes && join.kind != JoinKind::Full; ++side) {
      std::ranges::move(index_lookups(node_, side, platform_, profile_, estimates_), std::back_inserter(methods));
    }
    const bool counts_matches = join.kind == JoinKind::Single && !join.conditions.empty();
    const double output = rows_ * (profile_.join_output + conditions(join.conditions)) +
                          (counts_matches ? window_pass(input_rows(0)) : 0);
    for (Method& method : methods) method.cost.cpu_ns += output;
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
    per_row = expressions() + per_row * cache_misses(rows_);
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

  /// The factor on a row's way into a hash table of that size. Each doubling past the caches adds a half.
  double cache_misses(double entries) const {
    return profile_.cached_entries > 0 ? 1 + std::log2(std::max(entries / profile_.cached_entries, 1.0)) / 2 : 1;
  }

  Cost unindexed(const Join& join) const {
    const double left = input_rows(0);
    const double right = input_rows(1);
    if (join_keys(*node_).empty() && (join.tests.empty() || !join.conditions.empty()))
      return {.cpu_ns = left * right * (profile_.loop_pair + conditions(join.conditions))};

    // Engines build on the smaller side of most joins, but a subquery's result is always what they hash.
    const bool symmetric = join.kind == JoinKind::Inner || (profile_.reverses_semi_joins || !profile_.uses_indexes);
    const size_t built = symmetric && left < right && join.kind != JoinKind::Mark ? 0 : 1;
    const double entries = input_rows(built);
    return {
        .cpu_ns = (entries * profile_.hash_build + input_rows(1 - built) * profile_.hash_probe) * cache_misses(entries),
        .memory_bytes = entries * estimates_.row_bytes(node_->inputs[built])};
  }

  double expressions() const {
    double total = 0;
    for_each_expr(node_->op, [&](const ExprPtr& expr) { total += expression_cost(*expr, profile_); });
    return total;
  }

  double conditions(const Exprs& predicates) const { return conditions_cost(predicates, profile_); }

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
