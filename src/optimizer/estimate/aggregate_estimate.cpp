// How many groups there are, and how their aggregates are spread, which a HAVING is judged by.
#include "optimizer/estimate/aggregate_estimate.h"

#include <algorithm>
#include <cmath>

#include "optimizer/estimate/distribution.h"
#include "optimizer/estimate/expression_profile.h"

namespace dalang {
namespace {

constexpr double kMostCombinations = 1e30;

/// The combinations of the keys that come from the same rows, which are no more than those rows.
struct Combinations {
  double possible = 1;
  double largest = 1;  ///< Of one key alone.
  double rows = 1;
  size_t key_parts = 0;
  bool unique = false;

  void add(const ColumnProfile& key, const Type& type) {
    // Text that a query groups by is more often a category than a key.
    const bool is_category = !key.measured && !has_many_values(key) && type == TypeId::Text;
    const double values = is_category ? std::sqrt(key.distinct) : key.distinct;
    largest = std::max(largest, values);
    rows = std::max({rows, key.origin_rows, values});
    possible = std::min(possible * (values + (key.null_fraction > 0 ? 1 : 0)), kMostCombinations);
    unique |= key.key_size == 1 || (key.key_size > 1 && ++key_parts == key.key_size);
  }

  /// Rows fall on the possible combinations by chance, so some stay empty.
  double count() const { return unique ? rows : std::max(largest, -possible * std::expm1(-rows / possible)); }
};

Cardinality count_groups(const std::vector<const Computed*>& keys, const ColumnProfiles& columns,
                         const Cardinality& input) {
  if (keys.empty()) return Cardinality::exact(1);
  std::map<ColumnId, Combinations> by_origin;
  double fewer = 1.2;
  double more = 1.2;
  double most = 1;
  for (const Computed* key : keys) {
    const ColumnProfile& column = columns.at(key->column.id);
    by_origin[column.origin != 0 ? column.origin : key->column.id].add(column, key->column.type);
    // Only a few values are counted well.
    const bool rough = column.moments || (column.table_distinct > 1000 && column.key_size != 1);
    const double doubt = !column.measured ? (has_many_values(column) ? 5 : 30) : rough ? 2 : 1.2;
    fewer = std::max(fewer, doubt);
    more = std::max(more, doubt);
    most *= column.measured ? (column.domain + (column.null_fraction > 0 ? 1 : 0)) * doubt : INFINITY;
  }
  double groups = 1;
  double largest = 1;
  for (const auto& [origin, combinations] : by_origin) {
    const double count = combinations.count();
    groups = std::min(groups * count, input.expected);
    largest = std::max(largest, combinations.unique ? count : combinations.largest);
  }
  largest = std::min(largest, groups);
  // Some keys may follow from others. And the more groups there are for each row, the more they follow the input.
  const double tied = input.expected > 0 ? std::sqrt(groups / input.expected) : 1;
  const auto following = [&](double end) { return input.expected > 0 ? std::pow(end / input.expected, tied) : 1; };
  const double low = std::sqrt(groups * largest) / fewer * following(input.low);
  const double high = std::min({groups * more * following(input.high), input.high, most});
  return {groups, std::min({low, input.low, groups}), std::max(high, groups),
          std::min(input.confidence, more > 2 ? 0.4 : 0.8)};
}

/// For groups of `size` rows on average.
ColumnProfile call_profile(const AggregateCall& call, const Profile& input, double groups, double size) {
  ColumnProfile result = unknown_column(call.column.type, groups);
  const bool has_arg = !call.args.empty();
  const ColumnProfile arg = has_arg ? profile_of(*call.args[0], input.columns, input.rows.expected) : ColumnProfile();
  const double counted = size * (1 - arg.null_fraction) * (call.filter ? 0.5 : 1);
  // Groups differ in size by chance, and large ones by more than that.
  const double size_variance = groups > 1 ? std::max(counted - 1, 0.0) + counted * counted / 25 : 0;
  const auto at_most = [&](double values) { result.distinct = std::clamp(values, 1.0, result.distinct); };
  const bool is_number = has_arg && call.args[0]->type.is_number();
  const auto each = moments_of(arg);

  if (call.function == "count") {
    const double count = call.distinct ? std::min(counted, arg.distinct) : counted;
    result.min = has_arg || call.filter ? 0 : std::min(size, 1.0);
    result.max = std::max(input.rows.high, 1.0);
    result.moments = Moments{count, std::max(size_variance, 0.25)};
    at_most(1 + 8 * std::sqrt(size_variance));
    result.measured = true;
  } else if (call.function == "min" || call.function == "max" || call.function == "first" ||
             call.function == "any_value") {
    result.min = arg.min;
    result.max = arg.max;
    result.bytes = arg.bytes;
    at_most(arg.distinct);
  } else if (call.function == "avg" && is_number && each && arg.min && arg.max) {
    result.min = arg.min;
    result.max = arg.max;
    result.moments = Moments{each->mean, each->variance / std::max(counted, 1.0)};
  } else if (call.function == "sum" && is_number && each && arg.min && arg.max) {
    const double most = std::max(input.rows.high, 1.0);
    result.min = std::min(*arg.min, *arg.min * most);
    result.max = std::max(*arg.max, *arg.max * most);
    result.moments = Moments{counted * each->mean, counted * each->variance + size_variance * each->mean * each->mean};
  }
  const bool finite = !result.min || std::isfinite(*result.max - *result.min);
  if (!finite || (result.moments && !std::isfinite(result.moments->variance)))
    return unknown_column(call.column.type, groups);
  result.domain = result.table_distinct = result.distinct;
  return result;
}

}  // namespace

Profile estimate_aggregate(const Aggregate& aggregate, const Profile& input) {
  Profile result;
  std::vector<const Computed*> keys;
  for (const auto& group : aggregate.groups) {
    result.columns[group.column.id] = profile_of(*group.expr, input.columns, input.rows.expected);
    keys.push_back(&group);
  }
  if (aggregate.sets.empty()) result.rows = count_groups(keys, result.columns, input.rows);
  for (const auto& set : aggregate.sets) {
    keys.clear();
    for (size_t position : set) keys.push_back(&aggregate.groups[position]);
    const Cardinality more = count_groups(keys, result.columns, input.rows);
    result.rows = {result.rows.expected + more.expected, result.rows.low + more.low, result.rows.high + more.high,
                   std::min(result.rows.confidence, more.confidence)};
  }

  const double groups = std::max(result.rows.expected, 1.0);
  const bool has_one_key = aggregate.groups.size() == 1 && aggregate.sets.empty();
  const ColumnId origin = aggregate.groups.empty() ? 0 : aggregate.groups[0].column.id;
  for (auto& [id, column] : result.columns) {
    column.forget_spread();
    column.distinct = std::min(column.distinct, groups);
    column.origin = origin;
    column.origin_rows = groups;
    column.key_size = has_one_key ? 1 : 0;
    if (has_one_key) column.table_rows = column.table_distinct;
  }
  for (const auto& call : aggregate.calls) {
    ColumnProfile& column = result.columns[call.column.id] =
        call_profile(call, input, groups, input.rows.expected / groups);
    column.origin = origin;
  }
  return result;
}

}  // namespace dalang
