// The left input's distinct keys and times are sorted in among the right rows, and each takes the values of the last
// right row before it. That costs a sort, where a join on the inequality would compare all the rows of a key. Since
// the keys and times are a correlation's domain, filters still reach the left input.
#include "sql/lower_asof.h"

#include <algorithm>

#include "dalang/error.h"

namespace dalang {
namespace {

bool is_equality(const std::string& comparison) { return comparison == "=" || comparison == "is_not_distinct"; }

/// The join's comparisons with their operands. The inequality, which is that of the times, comes last.
struct AsofConditions {
  std::vector<std::string> comparisons;
  Exprs left;
  Exprs right;
};

AsofConditions read_conditions(const Json& json, const Positions& left, const Positions& right) {
  AsofConditions read;
  for (const bool keys : {true, false}) {
    for (const auto& condition : json.at("conditions")) {
      const std::string comparison = lower_comparison(text_of(condition, "comparison"));
      if (is_equality(comparison) != keys) continue;
      read.comparisons.push_back(comparison);
      read.left.push_back(lower_expression(condition.at("left"), left));
      read.right.push_back(lower_expression(condition.at("right"), right));
    }
  }
  const auto equalities = std::ranges::count_if(read.comparisons, is_equality);
  if (equalities + 1 != std::ssize(read.comparisons) || !json.value("predicate", Json()).is_null()) {
    throw NotLowered("an ASOF join with further conditions");
  }
  return read;
}

bool reads_domain(const Lowered& input, std::optional<int> domain) {
  return domain && std::ranges::any_of(post_order(input.node), [&](const NodePtr& node) {
           return node->is<Domain>() && node->as<Domain>()->id == *domain;
         });
}

/// One row for each of `probes` and `candidates`, with the keys, the time, whether it is a probe, and the `values` of
/// a candidate. The positions of both inputs are their keys and their time.
Lowered merge(Lowered probes, Lowered candidates, const Exprs& values, const std::vector<std::string>& comparisons,
              ColumnFactory& columns) {
  SetOperation all;
  for (Lowered* side : {&probes, &candidates}) {
    Exprs known;
    for (size_t i = 0; i < comparisons.size(); ++i) {
      if (comparisons[i] != "is_not_distinct") known.push_back(make_test("is_not_null", {side->positions[i]}));
    }
    side->node = make_filter(std::move(known), side->node);
    Exprs row = side->positions + Exprs{make_boolean(side == &probes)};
    for (const auto& value : values) row.push_back(side == &probes ? make_literal({}, value->type) : value);
    all.sources.push_back(materialize(*side, row, columns));
  }
  for (const auto& source : all.sources[1]) all.columns.push_back(columns.copy(column_of(source)));
  const NodePtr node = make_node(std::move(all), {probes.node, candidates.node});
  return {node, make_refs(node->columns)};
}

/// Of the rows of merge(), the probes that have a match, with its values.
Lowered match(Lowered rows, const std::vector<std::string>& comparisons, ColumnFactory& columns) {
  const size_t time = comparisons.size() - 1;
  const Exprs keys(rows.positions.begin(), rows.positions.begin() + static_cast<ptrdiff_t>(time));
  const ExprPtr is_probe = rows.positions[time + 1];
  const Frame so_far{.unit = Frame::Unit::Rows};

  // Each candidate starts a run, which holds the probes that it matches.
  WindowCall run{.call = {columns.make("run", TypeId::Int64), "count"}, .partition = keys, .frame = so_far};
  // With a FILTER, DuckDB would take time in the square of a key's rows.
  run.call.args = {make_call("case", TypeId::Int64, {is_probe, make_literal({}, TypeId::Int64), make_integer(1)})};
  run.order = {{rows.positions[time], comparisons[time].starts_with('<')},
               {is_probe, !comparisons[time].ends_with('=')}};
  const ExprPtr run_number = make_ref(run.call.column);
  rows.node = make_node(Window{{std::move(run)}}, {rows.node});

  Window firsts;
  for (size_t i = time + 2; i < rows.positions.size(); ++i) {
    const Column value = columns.copy(column_of(rows.positions[i]));
    firsts.calls.push_back(
        {{value, "first_value", {rows.positions[i]}}, keys + Exprs{run_number}, {{is_probe}}, so_far});
    rows.positions[i] = make_ref(value);
  }
  if (!firsts.calls.empty()) rows.node = make_node(std::move(firsts), {rows.node});
  rows.node = make_filter({is_probe, make_test(">", {run_number, make_integer(0)})}, rows.node);
  return rows;
}

}  // namespace

Lowered lower_asof_join(const Json& json, JoinKind kind, Lowered left, Lowered right, int domain,
                        std::optional<int> outer_domain, ColumnFactory& columns) {
  const bool is_correlated = reads_domain(right, outer_domain);
  // DuckDB's plan then looks for one match among the right rows of all outer rows together.
  if (is_correlated && !reads_domain(left, outer_domain)) {
    throw QueryError(
        "only the right side of this ASOF join reads columns of an outer query. Write ASOF LEFT JOIN, and drop the "
        "rows without a match in WHERE.");
  }
  AsofConditions conditions = read_conditions(json, left.positions, right.positions);
  // DuckDB matches no NULLs in the first key, even under IS NOT DISTINCT FROM. An outer query's values must match.
  if (!is_correlated && is_equality(conditions.comparisons[0])) conditions.comparisons[0] = "=";
  const Exprs asked = materialize(left, conditions.left, columns);
  Join join{.kind = kind, .correlation = Correlation{domain, {}}};
  Domain probes{domain, {}};
  for (const auto& ref : asked) {
    join.correlation->columns.push_back(column_of(ref));
    probes.columns.push_back(columns.copy(column_of(ref)));
  }

  Positions positions = right.positions;
  const auto is_column = [](const ExprPtr& position) { return position && position->as<ColumnRef>() != nullptr; };
  Exprs values;
  std::ranges::copy_if(positions, std::back_inserter(values), is_column);
  right.positions = materialize(right, conditions.right, columns);
  const auto& comparisons = conditions.comparisons;
  const Lowered matched = match(
      merge({make_node(probes), make_refs(probes.columns)}, right, values, comparisons, columns), comparisons, columns);

  for (size_t i = 0; i < asked.size(); ++i) {
    join.conditions.push_back(
        make_test(is_equality(comparisons[i]) ? comparisons[i] : "=", {asked[i], matched.positions[i]}));
  }
  size_t next = asked.size() + 1;
  for (auto& position : positions) {
    if (is_column(position)) position = matched.positions[next++];
  }
  if (kind == JoinKind::Semi || kind == JoinKind::Anti) positions.clear();
  return {make_node(std::move(join), {left.node, matched.node}), left.positions + positions};
}

}  // namespace dalang
