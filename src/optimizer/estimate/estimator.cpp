#include "optimizer/estimate/estimator.h"

#include <algorithm>
#include <cmath>

#include "optimizer/estimate/aggregate_estimate.h"
#include "optimizer/estimate/distribution.h"
#include "optimizer/estimate/expression_profile.h"
#include "optimizer/estimate/join_estimate.h"
#include "optimizer/estimate/selectivity.h"

namespace dalang {
namespace {

constexpr double kListLength = 5;
constexpr double kUnknownRows = 1000;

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

/// Readers of the same rows have the same values, however few of their tables' those are.
Profile reused(const Profile& input, const Reuse& reuse) {
  Profile result = with_computed(input, reuse.columns);
  std::map<ColumnId, ColumnId> origins;
  for (const auto& definition : reuse.columns) {
    ColumnProfile& column = result.columns[definition.column.id];
    if (column.distinct < 0.9 * column.domain) column.forget_spread();
    column.domain = column.distinct;
    if (column.origin != 0) column.origin = origins.try_emplace(column.origin, definition.column.id).first->second;
  }
  return result;
}

Profile estimate_values(const Values& values) {
  Profile result{Cardinality::exact(static_cast<double>(values.rows.size())), {}};
  for (size_t c = 0; c < values.columns.size(); ++c) {
    std::set<Point> points;
    for (const auto& row : values.rows) {
      if (auto point = point_of(*row[c])) points.insert(std::move(*point));
    }
    ColumnProfile& column = result.columns[values.columns[c].id] =
        unknown_column(values.columns[c].type, result.rows.expected);
    const auto is_literal = [&](const Exprs& row) { return row[c]->as<Literal>() != nullptr; };
    if (points.empty() || !std::ranges::all_of(values.rows, is_literal)) continue;
    column.measured = true;
    column.distinct = column.domain = column.table_distinct = static_cast<double>(points.size());
    if (points.begin()->index() != 0) continue;
    column.min = std::get<double>(*points.begin());
    column.max = std::get<double>(*points.rbegin());
  }
  return result;
}

/// Widens a union's column by the rows of one more branch.
void unite(ColumnProfile& column, const ColumnProfile& more, double share) {
  // Branches whose ranges do not meet, as the partitions of a table, have different values.
  const bool apart = column.min && more.min && (*more.min > *column.max || *more.max < *column.min);
  for (const auto count : {&ColumnProfile::distinct, &ColumnProfile::domain, &ColumnProfile::table_distinct}) {
    column.*count = apart ? column.*count + more.*count : std::max(column.*count, more.*count);
  }
  column.measured &= more.measured;
  column.null_fraction += (more.null_fraction - column.null_fraction) * share;
  column.bytes += (more.bytes - column.bytes) * share;
  column.table_rows += more.table_rows;
  column.min = column.min && more.min ? std::min(column.min, more.min) : std::nullopt;
  column.max = column.max && more.max ? std::max(column.max, more.max) : std::nullopt;
  column.key_size = 0;
  column.forget_spread();
}

}  // namespace

Estimator::Estimator(const NodePtr& root, const OptimizerOptions& options) : Estimator(post_order(root), options) {}

Estimator::Estimator(const Nodes& nodes, const OptimizerOptions& options)
    : options_(options), tables_(nodes, options), samples_(nodes, options, tables_) {
  for (const auto& node : nodes) {
    if (const auto* loop = node->as<Loop>()) loops_[loop->id] = node;
  }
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
  Observation seen = options_.recall ? options_.recall(node, guess.rows) : Observation();
  const auto outdate = [&] {
    outdated_.insert(node);
    seen.rows.reset();
  };
  if (std::ranges::any_of(node->inputs, [&](const NodePtr& input) { return outdated_.contains(input); })) outdate();

  std::optional<Cardinality> sampled;
  if (const auto* extension = node->as<Extension>()) {
    if (leaves_doubt(seen.rows) && !node->inputs.empty()) {
      const Observation tried = samples_.try_function(node, rows(node->inputs[0]));
      sampled = tried.rows;
      if (!seen.call_ns) seen.call_ns = tried.call_ns;
    }
    if (seen.call_ns) call_ns_[extension->op.get()] = *seen.call_ns;
  } else if (const auto* scan = node->as<Scan>(); scan != nullptr && seen.rows && leaves_doubt(seen.rows)) {
    if (samples_.selectivity(*scan, scan->filters, tables_.whole_table(*scan))) sampled = guess.rows;
  }
  if (seen.rows && sampled && (seen.rows->expected < sampled->low || seen.rows->expected > sampled->high)) outdate();
  if (const auto& better = seen.rows ? seen.rows : sampled) guess.resize(*better);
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
  Profile table = tables_.whole_table(scan);
  if (const auto sampled = samples_.selectivity(scan, predicates, table)) return sampled->share;
  return apply_predicates(predicates, table.columns, table.rows.expected).share;
}

Profile Estimator::estimate_scan(const Scan& scan) {
  Profile table = tables_.whole_table(scan);
  const auto sampled = samples_.selectivity(scan, scan.filters, table);
  return filtered(std::move(table), scan.filters, sampled);
}

Profile Estimator::estimate(const Node& node) {
  const auto input = [&]() -> const Profile& { return profile(node.inputs[0]); };
  return std::visit(Overloaded{
                        [&](const Scan& scan) { return estimate_scan(scan); },
                        [&](const Values& values) { return estimate_values(values); },
                        [&](const Filter& filter) { return filtered(input(), filter.predicates); },
                        [&](const Project& project) { return with_computed(input(), project.computed); },
                        [&](const Reuse& reuse) { return reused(input(), reuse); },
                        [&](const Join& join) { return estimate_join(input(), profile(node.inputs[1]), join); },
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
      const auto [found, is_first] = result.columns.try_emplace(set.columns[c].id, source);
      ColumnProfile& column = found->second;
      if (!is_first) unite(column, source, input.rows.expected / std::max(result.rows.expected, 1.0));
      column.origin = set.columns[0].id;
      column.origin_rows = std::max(result.rows.expected, 1.0);
    }
  }
  if (set.kind != SetOperation::Kind::Union) result.resize(result.rows * Selectivity{0.5, 0.01, 1, 0.4});
  return result;
}

}  // namespace dalang
