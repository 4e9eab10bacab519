#include "dataflow/expansions.h"

#include <unordered_set>

namespace dalang::detail {
namespace {

/// Each of the extension's columns, as the same column of its input.
std::vector<Computed> passed_columns(const Extension& extension) {
  std::vector<Computed> columns;
  for (size_t i = 0; i < extension.columns.size(); ++i) {
    columns.push_back({extension.columns[i], extension.sources[0][i]});
  }
  return columns;
}

/// An expansion whose top is the operator that `make` gives for the extension.
template <class Make>
Expansion into(Make make) {
  Expansion expansion;
  expansion.expand = [make](const NodePtr& node, ColumnFactory& /*columns*/) {
    return make_node(make(*node->as<Extension>()), node->inputs, node->columns);
  };
  return expansion;
}

}  // namespace

Expansion as_distinct() {
  return into([](const Extension& extension) { return Aggregate{.groups = passed_columns(extension)}; });
}

Expansion as_count() {
  return into([](const Extension& extension) { return Aggregate{.calls = {{extension.columns[0], "count"}}}; });
}

Expansion as_limit(int64_t count) {
  Expansion expansion;
  expansion.expand = [count](const NodePtr& node, ColumnFactory& /*columns*/) {
    const NodePtr first = make_node(Limit{count}, node->inputs);
    return make_node(Project{passed_columns(*node->as<Extension>())}, {first}, node->columns);
  };
  return expansion;
}

Expansion as_set_operation(SetOperation::Kind kind) {
  return into([kind](const Extension& extension) {
    return SetOperation{kind, kind == SetOperation::Kind::Union, extension.columns, extension.sources};
  });
}

bool comes_from_native(const std::vector<Flow>& flows) {
  std::vector<const Step*> waiting;
  std::unordered_set<const Step*> seen;
  for (const Flow& flow : flows) waiting.push_back(flow.step.get());
  while (!waiting.empty()) {
    const Step* step = waiting.back();
    waiting.pop_back();
    if (step == nullptr || !seen.insert(step).second) continue;
    const std::string& op = step->op;
    if (step->custom ? step->custom->find<Expansion>() == nullptr : op == "loop" || op == "variable") return true;
    // A limit or a union has an expansion only if its inputs are tables.
    const bool passes_on =
        step->custom ? op != "limit" && op != "union" : op == "cast" || op == "cache" || op == "rename";
    if (!passes_on) continue;
    for (const auto& input : step->inputs) waiting.push_back(input.get());
  }
  return false;
}

}  // namespace dalang::detail
