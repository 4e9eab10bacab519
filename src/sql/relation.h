// A part of a plan as a table, and putting one in the place of a node.
#pragma once

#include "dalang/plan/plan.h"

namespace dalang {

struct Relation {
  NodePtr node;
  /// Columns of the node, in the order and under the names that the user sees. One may appear twice.
  std::vector<Column> columns;

  std::vector<Field> fields() const;
};

/// A node with all its columns.
inline Relation whole(const NodePtr& node) { return {node, node->columns}; }

/// Rebuilds a plan bottom-up. `replacement` gets each node as it was and as rebuilt, and may give a relation that
/// takes its place, with a column for each of the node's.
Relation replace_nodes(
    const Relation& top,
    const std::function<std::optional<Relation>(const NodePtr& old, const Node& rebuilt)>& replacement);

/// The column that a reference refers to.
Column referenced_column(const Expr& ref);

}  // namespace dalang
