// Estimates for custom operators, hints and loops.
#include <cmath>

#include "dalang/plan/column_source.h"
#include "dalang/plan/custom.h"
#include "optimizer/estimate/estimator.h"
#include "optimizer/estimate/expression_profile.h"

namespace dalang {
namespace {

/// A loop's state may grow or shrink, and nothing tells how.
Cardinality drifting(double growth) { return Cardinality::about(growth, 10, 0.5); }

Cardinality as_hinted(double share) { return Cardinality::about(share, 1.5, 0.9); }

/// The Hinted that marks the first input of the operators under `node`, or null.
NodePtr first_marked_input(const NodePtr& node) {
  if (node->is<Hinted>()) return node;
  for (const auto& input : node->inputs) {
    if (NodePtr found = first_marked_input(input)) return found;
  }
  return nullptr;
}

Profile source_profile(const ColumnSource& source, const Extension& extension, const Node& node) {
  Profile result{Cardinality::exact(static_cast<double>(source.rows()))};
  for (const size_t field : positions_in(extension.columns, make_refs(node.columns))) {
    const Column& column = extension.columns[field];
    ColumnProfile& profile = result.columns[column.id];
    profile = column_profile(column.type, source.statistics(field), result.rows, 0);
    profile.origin = extension.columns[0].id;
  }
  return result;
}

}  // namespace

Profile Estimator::estimate_extension(const Extension& extension, const Node& node) {
  if (const auto* source = extension.op->find<ColumnSource>()) return source_profile(*source, extension, node);
  std::vector<Cardinality> inputs;
  for (const auto& input : node.inputs) inputs.push_back(rows(input));
  const auto& selectivity = extension.hints.selectivity;
  if (selectivity && !inputs.empty()) return {inputs[0] * as_hinted(*selectivity)};
  if (!extension.op->estimate) return {inputs.empty() ? Cardinality::about(1000, 1000, 0.1) : inputs[0]};
  const Cardinality own = extension.op->estimate(inputs);
  if (!(own.expected >= 0) || std::isinf(own.expected)) {
    throw InternalError("the estimator of " + extension.op->name + " did not give a number of rows");
  }
  return {own};
}

Profile Estimator::estimate_hinted(const Hinted& hinted, const Node& node) {
  Profile result = profile(node.inputs[0]);
  if (!hinted.hints.selectivity) return result;
  const NodePtr input = first_marked_input(node.inputs[0]);
  result.resize((input ? rows(input) : result.rows) * as_hinted(*hinted.hints.selectivity));
  return result;
}

Profile Estimator::estimate_loop(const Loop& loop, const Node& node) {
  const Cardinality next = rows(node.inputs[loop.variables()]);
  if (!loop.history) return {next};
  const Cardinality first = rows(node.inputs[0]);
  const Cardinality later = next * drifting(loop.expected_iterations);
  return {{first.expected + later.expected, first.low + later.low, first.high + later.high, later.confidence}};
}

Profile Estimator::estimate_variable(const LoopVariable& variable) {
  if (variable.kind == LoopVariable::Kind::Iteration) return {Cardinality::exact(1)};
  const Node& node = *loops_.at(variable.loop);
  const Loop& loop = *node.as<Loop>();
  const Profile& first = profile(node.inputs[variable.variable]);
  const bool grows = variable.kind == LoopVariable::Kind::History;
  Profile result{first.rows * drifting(grows ? std::max(1.0, loop.expected_iterations / 2) : 1)};
  for (size_t i = 0; i < variable.columns.size(); ++i) {
    // Only the width of the first values says anything about later ones.
    const Expr& source = *loop.sources[variable.variable][variable.fields[i]];
    ColumnProfile& column = result.columns[variable.columns[i].id] = unknown_column(source.type, result.rows.expected);
    column.bytes = profile_of(source, first.columns, first.rows.expected).bytes;
  }
  return result;
}

}  // namespace dalang
