#include "dataflow/expansions.h"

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

bool has_native_order(const Step& step) {
  const Step* source = &step;
  while (source->op == "cast" || source->op == "cache" || (source->op == "rename" && !source->custom)) {
    source = source->inputs[0].get();
  }
  // An operator with an expansion has no such order: either it fixes none, or its inputs have none.
  if (source->custom) return source->custom->find<Expansion>() == nullptr;
  return source->op == "loop" || source->op == "variable";
}

}  // namespace dalang::detail
