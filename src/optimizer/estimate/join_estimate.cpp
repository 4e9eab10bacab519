#include "optimizer/estimate/join_estimate.h"

#include <algorithm>
#include <cmath>

#include "optimizer/estimate/distribution.h"
#include "optimizer/estimate/join_keys.h"
#include "optimizer/estimate/selectivity.h"

namespace dalang {
namespace {

/// The logarithm of the most rows that an estimate has.
constexpr double kMostLogRows = 69;
/// Few would ask for the rows without a match if there were none.
constexpr double kLeastUnmatched = 0.1;

/// `columns` has at least those that the other conditions use, and is narrowed by them.
Cardinality joined_rows(const std::vector<const Profile*>& inputs, const JoinKeys& keys, ColumnProfiles& columns) {
  // Logarithms, since the product of many tables' rows is beyond a double long before the keys bring it back.
  double log_rows = keys.log_share();
  double below = 0;
  double above = 0;
  double confidence = 1;
  const auto add = [&](const Cardinality& factor) {
    constexpr double kLeast = 1e-3;
    const double expected = std::max(factor.expected, kLeast);
    log_rows += std::log(expected);
    below = std::hypot(below, std::log(std::max(factor.low, kLeast * expected) / expected));
    above = std::hypot(above, std::log(std::max(factor.high, expected) / expected));
    confidence = std::min(confidence, factor.confidence);
  };
  for (const Profile* input : inputs) add(input->rows);
  add(keys.doubt());
  const auto rows_at = [&](double distance) { return std::exp(std::min(log_rows + distance, kMostLogRows)); };
  Cardinality rows{rows_at(0), rows_at(-below), rows_at(above), confidence};
  if (!keys.others().empty()) rows = rows * apply_predicates(keys.others(), columns, rows.expected);

  // Looking rows up by their keys adds none.
  std::vector<const Profile*> driving;
  for (size_t i = 0; i < inputs.size() && driving.size() < 2; ++i) {
    if (!keys.is_looked_up(i)) driving.push_back(inputs[i]);
  }
  // More rows than that mean that some lookups start from each other, apart from the driving input.
  if (driving.size() == 1 && rows.expected < 1.5 * driving[0]->rows.high)
    rows.high = std::min(rows.high, driving[0]->rows.high);
  rows.expected = std::max(std::min(rows.expected, rows.high), 1.0);
  return {rows.expected, std::min(rows.low, rows.expected), std::max(rows.high, rows.expected), rows.confidence};
}

/// Gives a key's column what the join leaves of its values.
void narrow_key(const JoinKeys::Class& key, ColumnProfile& column) {
  if (key.domain < 0.9 * column.domain) column.forget_spread();
  column.distinct = std::min(column.distinct, key.distinct);
  column.domain = std::max(std::min(column.domain, key.domain), column.distinct);
  column.null_fraction = 0;
  column.measured |= std::ranges::any_of(key.members, [](const auto& member) { return member.column.measured; });
  if (!key.min) return;
  column.min = key.min;
  column.max = key.max;
}

ColumnProfile* column_of(const JoinKeys::Member& member, ColumnProfiles& columns) {
  const auto* ref = member.expr->as<ColumnRef>();
  return ref != nullptr ? &columns.at(ref->id) : nullptr;
}

/// A column that equals a table's key tells that table's rows apart, so it counts as one of its columns.
void share_origin(const JoinKeys::Class& key, ColumnProfiles& columns) {
  const auto unique = std::ranges::find_if(key.members, [](const auto& member) { return member.column.key_size == 1; });
  const ColumnProfile* source = unique != key.members.end() ? column_of(*unique, columns) : nullptr;
  for (size_t i = 0; i < key.members.size() && source != nullptr; ++i) {
    ColumnProfile* column = column_of(key.members[i], columns);
    if (column == nullptr || column->key_size == 1) continue;
    column->origin = source->origin;
    column->origin_rows = source->origin_rows;
  }
}

/// The share of the left input's rows that have a match.
Selectivity matched_share(const Profile& left, const Profile& right, const JoinKeys& keys) {
  const double right_rows = std::max(right.rows.expected, 1e-3);
  double combinations = 1;
  bool measured = true;
  for (const auto& key : keys.classes()) {
    const auto& column = std::ranges::find(key.members, size_t{1}, &JoinKeys::Member::input)->column;
    combinations = std::min(combinations * column.distinct, std::max(right_rows, 1.0));
    measured &= column.measured;
  }
  // The rows that an inner join would give for each left row come in runs, one for each of the right side's keys.
  const double run = std::max(right_rows / combinations, 1.0);
  const double found = right_rows * std::exp(keys.log_share()) / run;
  const Cardinality doubt = keys.doubt();
  const double fewer = doubt.low * right.rows.low / right_rows / (run > 1 ? (measured ? 1.2 : 4) : 1);
  const double more = doubt.high * std::max(right.rows.high / right_rows, 1.0) * (run > 1 ? 1.2 : 1);
  const double share = std::min(found, 1.0);
  const Selectivity matched{share, share * std::pow(std::min(fewer, 1.0), 1 / std::sqrt(run)),
                            std::min(found * more, 1.0), std::min(doubt.confidence, right.rows.confidence)};
  if (keys.others().empty()) return matched;

  // With several candidates for each row, another condition fails for all of them less often than for one. But the
  // candidates are alike, and in a table joined with itself one of them is the row itself.
  ColumnProfiles columns = keys.columns_of_others();
  const Selectivity one = apply_predicates(keys.others(), columns, left.rows.expected * run);
  const auto any = [&](double each) { return 1 - std::pow(1 - std::min(each, 1.0), run); };
  return matched * Selectivity{any(std::min(one.share, 0.8)), std::min(one.low, 0.3), any(one.high),
                               std::min(one.confidence, 0.5)};
}

Selectivity unmatched_share(const Selectivity& matched) {
  const Selectivity rest = matched.complement();
  if (rest.share >= kLeastUnmatched) return rest;
  return {kLeastUnmatched, rest.low, std::max(rest.high, 5 * kLeastUnmatched), std::min(rest.confidence, 0.5)};
}

/// Adds the rows of one side of an outer join that have no match.
void keep_unmatched(const Profile& side, const Profile& other, const Exprs& conditions, Profile& joined) {
  const std::vector<const Profile*> inputs = {&side, &other};
  const JoinKeys keys(inputs, conditions);
  const Selectivity matched = matched_share(side, other, keys);
  const double unmatched = side.rows.expected * (1 - matched.share);
  Cardinality& rows = joined.rows;
  rows = {std::max(rows.expected + unmatched, side.rows.expected), std::max(rows.low, side.rows.low),
          std::max(rows.high + side.rows.high * (1 - matched.share), side.rows.high), rows.confidence};
  if (keys.is_looked_up(1) && rows.expected < 1.5 * side.rows.expected) rows = side.rows;
  for (const auto& [id, column] : side.columns) joined.columns[id] = column;
  for (const auto& [id, column] : other.columns) {
    double& nulls = joined.columns[id].null_fraction;
    nulls += (1 - nulls) * std::min(unmatched / std::max(rows.expected, 1.0), 1.0);
  }
}

Profile estimate_mark_join(Profile left, const Profile& right, const Join& join) {
  Exprs conditions = join.conditions;
  conditions.insert(conditions.end(), join.tests.begin(), join.tests.end());
  const std::vector<const Profile*> inputs = {&left, &right};
  const double share = matched_share(left, right, JoinKeys(inputs, conditions)).share;
  ColumnProfile mark = unknown_column(join.mark.type, 2);
  mark.distribution = Distribution::of_truth(std::min(share, 1 - kLeastUnmatched));
  left.columns[join.mark.id] = std::move(mark);
  return left;
}

}  // namespace

Cardinality inner_join_rows(const std::vector<const Profile*>& inputs, const Exprs& conditions) {
  const JoinKeys keys(inputs, conditions);
  ColumnProfiles columns = keys.columns_of_others();
  return joined_rows(inputs, keys, columns);
}

Profile estimate_inner_join(const std::vector<const Profile*>& inputs, const Exprs& conditions) {
  const JoinKeys keys(inputs, conditions);
  Profile result{{}, keys.columns_of_others()};
  result.rows = joined_rows(inputs, keys, result.columns);

  // The share of each input's rows that find a match.
  std::vector<double> kept(inputs.size(), 1);
  for (const auto& key : keys.classes()) {
    for (const auto& member : key.members) {
      kept[member.input] = std::min(kept[member.input], key.distinct / member.column.distinct);
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const double rows = std::max(inputs[i]->rows.expected, 1.0);
    const double share = std::min(kept[i], result.rows.expected / rows);
    for (const auto& [id, before] : inputs[i]->columns) {
      ColumnProfile& column = result.columns.try_emplace(id, before).first->second;
      column.distinct = std::min(column.distinct, surviving_values(before.distinct, rows, share));
      column.origin_rows = surviving_values(before.origin_rows, rows, share);
    }
  }
  for (const auto& key : keys.classes()) {
    for (const auto& member : key.members) {
      if (ColumnProfile* column = column_of(member, result.columns)) narrow_key(key, *column);
    }
    share_origin(key, result.columns);
  }
  return result;
}

Profile estimate_semi_join(Profile left, const Profile& right, const Join& join) {
  const std::vector<const Profile*> inputs = {&left, &right};
  const JoinKeys keys(inputs, join.conditions);
  const Selectivity matched = matched_share(left, right, keys);
  left.resize(left.rows * (join.kind == JoinKind::Anti ? unmatched_share(matched) : matched));
  for (const auto& key : keys.classes()) {
    for (const auto& member : key.members) {
      ColumnProfile* column = member.input == 0 ? column_of(member, left.columns) : nullptr;
      if (column == nullptr) continue;
      if (join.kind == JoinKind::Semi) narrow_key(key, *column);
      // Whole values are dropped, with all their rows.
      if (join.kind == JoinKind::Anti && keys.classes().size() == 1 && keys.others().empty()) {
        column->distinct = std::clamp(member.column.distinct * unmatched_share(matched).share, 1.0, column->distinct);
      }
    }
  }
  return left;
}

Profile estimate_join(const Profile& left, const Profile& right, const Join& join) {
  if (join.kind == JoinKind::Mark) return estimate_mark_join(left, right, join);
  if (join.kind == JoinKind::Semi || join.kind == JoinKind::Anti) return estimate_semi_join(left, right, join);
  Profile joined = estimate_inner_join({&left, &right}, join.conditions);
  if (join.kind == JoinKind::Inner) return joined;
  keep_unmatched(left, right, join.conditions, joined);
  if (join.kind == JoinKind::Single) joined.rows = left.rows;
  if (join.kind != JoinKind::Full) return joined;
  const Cardinality so_far = joined.rows;
  keep_unmatched(right, left, join.conditions, joined);
  joined.rows = {std::max(joined.rows.expected, so_far.expected), std::max(joined.rows.low, so_far.low),
                 std::max(joined.rows.high, so_far.high), joined.rows.confidence};
  return joined;
}

}  // namespace dalang
