// The logical plan: an immutable DAG of operators.
#pragma once

#include "dalang/plan/operators.h"

namespace DALANG_API dalang {

struct Node;
using NodePtr = std::shared_ptr<const Node>;
using Nodes = std::vector<NodePtr>;

struct Node {
  Operator op;
  Nodes inputs;
  /// What the node outputs: any of the columns that its operator defines or passes on, in any order.
  std::vector<Column> columns;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&op);
  }
  template <class T>
  bool is() const {
    return std::holds_alternative<T>(op);
  }
  /// The join, if the node is one of that kind and is not correlated.
  const Join* as_join(JoinKind kind) const {
    const auto* join = as<Join>();
    return join != nullptr && join->kind == kind && !join->correlation ? join : nullptr;
  }
};

/// All that `op` could output over these inputs.
std::vector<Column> available_columns(const Operator& op, const Nodes& inputs);

/// A node that outputs all it can.
NodePtr make_node(Operator op, Nodes inputs = {});
NodePtr make_node(Operator op, Nodes inputs, std::vector<Column> columns);
/// These give `input` itself when there is nothing to do.
NodePtr make_filter(Exprs predicates, NodePtr input);
NodePtr make_project(std::vector<Computed> computed, NodePtr input);
NodePtr make_join(JoinKind kind, Exprs conditions, NodePtr left, NodePtr right);

/// Where the columns that `refs` refer to are among `columns`.
std::vector<size_t> positions_in(const std::vector<Column>& columns, const Exprs& refs);

/// Hands out the ids of one plan's columns.
class ColumnFactory {
 public:
  Column make(std::string name, Type type) { return {++last_, std::move(type), std::move(name)}; }
  Column copy(const Column& column) { return make(column.name, column.type); }
  /// Ids grow, so take a loop's before those of the loops in its body.
  int make_loop_id() { return ++last_loop_; }

 private:
  ColumnId last_ = 0;
  int last_loop_ = 0;
};

struct Plan {
  NodePtr root;
  /// The result: columns of the root, under the names that the user sees. One may appear twice.
  /// There are none when the root is a Results.
  std::vector<Column> outputs;
  ColumnFactory columns;
};

/// Each node once, inputs before the nodes that read them.
Nodes post_order(const NodePtr& root);

/// Rebuilds a plan bottom-up, keeping shared nodes shared. A node whose inputs changed outputs all it can again.
NodePtr transform(const NodePtr& root, const std::function<NodePtr(const NodePtr&)>& change);

/// Throws InternalError if a node uses or outputs a column that it does not have, or with another type.
void validate(const NodePtr& root);

/// The plan as an indented tree.
std::string to_string(const NodePtr& root);

}  // namespace DALANG_API dalang
