// Mappings give parts of a plan their alternatives, between which the optimizer chooses by cost.
#pragma once

#include <functional>
#include <string>

#include "dalang/platform/statistics.h"

namespace DALANG_API dalang {

/// A tree of operators to look for.
struct Pattern {
  /// Empty accepts any node, without looking into it.
  std::function<bool(const Node&)> accepts;
  /// One for each of the node's inputs, or none to leave them open.
  std::vector<Pattern> inputs;

  template <class Op>
  static Pattern of(std::vector<Pattern> inputs = {}) {
    return {[](const Node& node) { return node.is<Op>(); }, std::move(inputs)};
  }
};

struct MappingContext {
  ColumnFactory& columns;
  Estimates& estimates;
};

/// Replaces n operators by m. Mappings apply to each other's results, so each must stop matching its own in the end.
struct Mapping {
  std::string name;
  Pattern pattern;
  /// Plans with the same rows as `match`, built over the nodes that the pattern left open. Each must be able to
  /// output the columns of `match`.
  std::function<Nodes(const NodePtr& match, MappingContext& context)> apply;
};

}  // namespace DALANG_API dalang
