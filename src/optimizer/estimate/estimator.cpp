#include "optimizer/estimate/estimator.h"

#include <algorithm>
#include <cmath>

#include "optimizer/estimate/join_estimate.h"

namespace dalang {
namespace {

constexpr double kListLength = 5;
constexpr double kUnknownRows = 1000;
constexpr double kNumberingSlack = 0.05;

/// The columns whose values decide how many rows some operator gives.
ColumnSet compared_columns(const Nodes& nodes) {
  ColumnSet compared;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const auto add = [&](const ExprPtr& expr) { collect_columns(*expr, compared); };
    const auto add_sources = [&](const std::vector<Computed>& definitions) {
      for (const auto& [column, expr] : definitions) {
        if (compared.contains(column.id)) add(expr);
      }
    };
    std::visit(Overloaded{
                   [&](const Project& project) { add_sources(project.computed); },
                   [&](const Reuse& reuse) { add_sources(reuse.columns); },
                   [&](const Aggregate& aggregate) {
                     for (const auto& group : aggregate.groups) add(group.expr);
                   },
                   [](const Sort&) {},
                   [](const Window&) {},
                   [](const Extension&) {},
                   [](const Results&) {},
                   [](const RawSql&) {},
                   [&](const auto&) { for_each_expr((*node)->op, add); },
               },
               (*node)->op);
  }
  return compared;
}

std::vector<TableUse> table_uses(const NodePtr& root) {
  const Nodes nodes = post_order(root);
  const ColumnSet compared = compared_columns(nodes);
  std::vector<TableUse> uses;
  const auto add = [](std::vector<size_t>& fields, size_t field) {
    if (std::ranges::count(fields, field) == 0) fields.push_back(field);
  };
  for (const auto& node : nodes) {
    const auto* scan = node->as<Scan>();
    if (scan == nullptr) continue;
    auto use = std::ranges::find(uses, scan->table, &TableUse::table);
    if (use == uses.end()) use = uses.insert(use, {scan->table, {}, {}});
    for (size_t i = 0; i < scan->columns.size(); ++i) {
      add(use->fields, scan->fields[i]);
      if (compared.contains(scan->columns[i].id)) add(use->compared, scan->fields[i]);
    }
  }
  return uses;
}

ColumnProfile unknown_column(const Type& type, double rows) {
  rows = std::max(rows, 1.0);
  return {.distinct = rows, .bytes = default_bytes(type), .table_rows = rows, .table_distinct = rows};
}

Profile filtered(Profile profile, const Exprs& predicates) {
  if (predicates.empty()) return profile;
  ColumnProfiles narrowed = profile.columns;
  profile.resize(profile.rows * apply_predicates(predicates, narrowed, profile.rows.expected));
  for (auto& [id, column] : narrowed) column.distinct = std::min(column.distinct, profile.columns[id].distinct);
  profile.columns = std::move(narrowed);
  return profile;
}

Profile limited(Profile profile, const Limit& limit) {
  const auto cut = [&](double rows) {
    rows = std::max(rows - static_cast<double>(limit.offset), 0.0);
    return limit.count ? std::min(rows, static_cast<double>(*limit.count)) : rows;
  };
  const Cardinality rows = profile.rows;
  profile.resize({cut(rows.expected), cut(rows.low), cut(rows.high), rows.confidence});
  return profile;
}

Profile with_computed(Profile profile, const std::vector<Computed>& computed) {
  for (const auto& [column, expr] : computed) {
    profile.columns[column.id] = profile_of(*expr, profile.columns, profile.rows.expected);
  }
  return profile;
}

}  // namespace

Estimator::Estimator(const NodePtr& root, const OptimizerOptions& options) : options_(options) {
  for (const auto& node : post_order(root)) {
    if (const auto* loop = node->as<Loop>()) loops_[loop->id] = node;
  }
  const std::vector<TableUse> uses = table_uses(root);
  if (uses.empty()) return;
  std::vector<TableStatistics> statistics = options.statistics(uses);
  for (size_t i = 0; i < uses.size(); ++i) tables_[uses[i].table.get()] = std::move(statistics.at(i));
}

const Profile& Estimator::profile(const NodePtr& node) {
  if (const auto found = profiles_.find(node); found != profiles_.end()) return *found->second;
  Profile result = recalled(node, estimate(*node));
  for (const auto& column : node->columns) {
    result.columns.try_emplace(column.id, unknown_column(column.type, result.rows.expected));
  }
  const ColumnSet outputs = ids_of(node->columns);
  std::erase_if(result.columns, [&](const auto& column) { return !outputs.contains(column.first); });
  return *(profiles_[node] = std::make_shared<const Profile>(std::move(result)));
}

Profile Estimator::recalled(const NodePtr& node, Profile guess) {
  if (!options_.recall) return guess;
  const Observation seen = options_.recall(node, guess.rows);
  if (seen.rows) guess.resize(*seen.rows);
  if (seen.call_ns && node->is<Extension>()) call_ns_[node->as<Extension>()->op.get()] = *seen.call_ns;
  return guess;
}

std::optional<std::pair<double, double>> Estimator::range(const NodePtr& node, const Expr& expr) {
  const Profile& known = profile(node);
  const ColumnProfile column = profile_of(expr, known.columns, known.rows.expected);
  return column.min && column.max ? std::optional(std::pair(*column.min, *column.max)) : std::nullopt;
}

std::optional<double> Estimator::call_ns(const NodePtr& node) {
  profile(node);
  const auto found = call_ns_.find(node->as<Extension>()->op.get());
  return found != call_ns_.end() ? std::optional(found->second) : std::nullopt;
}

std::shared_ptr<const Profile> Estimator::shared_profile(const NodePtr& node) {
  profile(node);
  return profiles_.at(node);
}

double Estimator::row_bytes(const NodePtr& node) {
  const Profile& known = profile(node);
  double bytes = node->columns.empty() ? 1 : 0;
  for (const auto& column : node->columns) bytes += known.columns.at(column.id).bytes;
  return bytes;
}

double Estimator::distinct(const NodePtr& node, const Expr& expr) {
  const Profile& known = profile(node);
  return profile_of(expr, known.columns, known.rows.expected).distinct;
}

double Estimator::selectivity(const Scan& scan, const Exprs& predicates) {
  Profile table = whole_table(scan);
  return apply_predicates(predicates, table.columns, table.rows.expected).share;
}

Profile Estimator::whole_table(const Scan& scan) {
  static const ColumnStatistics nothing;
  const TableStatistics& statistics = table(*scan.table);
  Profile result{statistics.rows, {}};
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    const size_t field = scan.fields[i];
    const Type& type = scan.columns[i].type;
    const ColumnStatistics& known = statistics.columns.empty() ? nothing : statistics.columns[field];
    ColumnProfile column = unknown_column(type, statistics.rows.expected);
    const bool is_key = std::ranges::any_of(
        scan.table->indexes, [&](const Index& index) { return index.unique && index.fields == std::vector{field}; });
    column.measured = is_key || known.distinct || type == TypeId::Boolean;
    if (type == TypeId::Boolean) {
      column.distinct = 2;
    } else if (known.distinct && !is_key) {
      column.distinct = std::clamp(*known.distinct, 1.0, column.distinct);
    } else if (known.min && known.max && (type.is_integer() || type == TypeId::Date) && !is_key) {
      const double span = *known.max - *known.min + 1;
      // A range with just one value for each row is no chance: the rows are numbered.
      column.measured = std::abs(span - column.distinct) <= kNumberingSlack * span;
      column.distinct = std::clamp(span, 1.0, column.distinct);
    }
    column.table_distinct = column.distinct;
    column.null_fraction = known.null_fraction.value_or(0);
    if (type.fixed_bytes() == 0 && known.average_bytes) column.bytes = *known.average_bytes + 4;
    if (known.min && known.max && std::isfinite(*known.max - *known.min)) {
      column.min = known.min;
      column.max = known.max;
    }
    column.common = known.common.empty() ? nullptr : &known.common;
    result.columns[scan.columns[i].id] = column;
  }
  return result;
}

Profile Estimator::estimate(const Node& node) {
  const auto input = [&]() -> const Profile& { return profile(node.inputs[0]); };
  return std::visit(Overloaded{
                        [&](const Scan& scan) { return filtered(whole_table(scan), scan.filters); },
                        [&](const Values& values) {
                          return Profile{Cardinality::exact(static_cast<double>(values.rows.size())), {}};
                        },
                        [&](const Filter& filter) { return filtered(input(), filter.predicates); },
                        [&](const Project& project) { return with_computed(input(), project.computed); },
                        [&](const Reuse& reuse) { return with_computed(input(), reuse.columns); },
                        [&](const Join& join) { return estimate_join(join, node); },
                        [&](const Aggregate& aggregate) { return estimate_aggregate(aggregate, input()); },
                        [&](const SetOperation& set) { return estimate_set(set, node); },
                        [&](const Limit& limit) { return limited(input(), limit); },
                        [&](const Sort& sort) { return limited(input(), sort.limit.value_or(Limit{})); },
                        [&](const Window&) { return input(); },
                        [&](const Extension& extension) { return estimate_extension(extension, node); },
                        [&](const Hinted& hinted) { return estimate_hinted(hinted, node); },
                        [&](const Loop& loop) { return estimate_loop(loop, node); },
                        [&](const LoopVariable& variable) { return estimate_variable(variable); },
                        [&](const Held& held) { return *options_.held.at(held.id); },
                        [&](const Unnest&) {
                          return Profile{input().rows * Cardinality::about(kListLength, 10, 0.3), input().columns};
                        },
                        [&](const auto&) { return Profile{Cardinality::about(kUnknownRows, 1000, 0.1), {}}; },
                    },
                    node.op);
}

Profile Estimator::estimate_join(const Join& join, const Node& node) {
  const Profile& left = profile(node.inputs[0]);
  const Profile& right = profile(node.inputs[1]);
  if (join.kind == JoinKind::Mark) return left;
  if (join.kind == JoinKind::Semi || join.kind == JoinKind::Anti) return estimate_semi_join(left, right, join);
  Profile joined = estimate_inner_join({&left, &right}, join.conditions);
  if (join.kind == JoinKind::Inner) return joined;
  const auto keep_all = [&](const Profile& side) {
    Cardinality& rows = joined.rows;
    rows = {std::max(rows.expected, side.rows.expected), std::max(rows.low, side.rows.low),
            std::max(rows.high, side.rows.high), rows.confidence};
    for (const auto& [id, column] : side.columns) joined.columns[id] = column;
  };
  keep_all(left);
  if (join.kind == JoinKind::Full) keep_all(right);
  if (join.kind == JoinKind::Single) joined.rows = left.rows;
  return joined;
}

Profile Estimator::estimate_aggregate(const Aggregate& aggregate, const Profile& input) {
  Profile result = with_computed(input, aggregate.groups);
  if (aggregate.groups.empty()) return {Cardinality::exact(1), {}};
  // Keys from one table have no more combinations than it has rows.
  std::map<double, double> by_table;
  bool measured = true;
  for (const auto& group : aggregate.groups) {
    const ColumnProfile& key = result.columns[group.column.id];
    // Text that a query groups by is more often a category than a key.
    const bool guessed = !key.measured && group.column.type == TypeId::Text;
    double& combinations = by_table.try_emplace(key.table_rows, 1).first->second;
    combinations = std::min(combinations * (guessed ? std::sqrt(key.distinct) : key.distinct), key.table_rows);
    measured &= key.measured;
  }
  double groups = 1;
  for (const auto& [rows, combinations] : by_table) groups = std::min(groups * combinations, input.rows.expected);
  groups *= 1 + 0.5 * static_cast<double>(std::max<size_t>(aggregate.sets.size(), 1) - 1);
  const double spread = measured ? 2 : 10;
  result.rows = {groups, std::min(groups / spread, input.rows.low),
                 std::max(groups, std::min(groups * spread, input.rows.high)),
                 std::min(input.rows.confidence, measured ? 0.8 : 0.4)};
  for (auto& [id, column] : result.columns) {
    column.distinct = std::clamp(column.distinct, 1.0, std::max(groups, 1.0));
    column.common = nullptr;
  }
  return result;
}

Profile Estimator::estimate_set(const SetOperation& set, const Node& node) {
  Profile result{rows(node.inputs[0]), {}};
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Profile& input = profile(node.inputs[i]);
    if (i > 0 && set.kind != SetOperation::Kind::Union) break;
    if (i > 0) {
      result.rows = {result.rows.expected + input.rows.expected, result.rows.low + input.rows.low,
                     result.rows.high + input.rows.high, std::min(result.rows.confidence, input.rows.confidence)};
    }
    for (size_t c = 0; c < set.columns.size(); ++c) {
      const ColumnProfile source = profile_of(*set.sources[i][c], input.columns, input.rows.expected);
      ColumnProfile& column = result.columns.try_emplace(set.columns[c].id, source).first->second;
      column.distinct = std::max(column.distinct, source.distinct);
      column.table_distinct = std::max(column.table_distinct, source.table_distinct);
      column.table_rows = std::max(column.table_rows, result.rows.expected);
      column.min = column.min && source.min ? std::min(column.min, source.min) : std::nullopt;
      column.max = column.max && source.max ? std::max(column.max, source.max) : std::nullopt;
      column.common = nullptr;
    }
  }
  if (set.kind != SetOperation::Kind::Union) result.resize(result.rows * Selectivity{0.5, 4, 0.4});
  return result;
}

}  // namespace dalang
