// Makes one relation of a fragment. It cuts where SQL ends, and has the shared writer write what lies between.
#pragma once

#include "dalang/sqlgen/dialect.h"
#include "functions.h"

namespace dalang::spark {

/// A relation below the SQL. Its columns are c0, c1 and so on.
struct ComposedLeaf {
  RelationPtr relation;
  /// The most rows that it can have, if we know that better than Spark does.
  std::optional<double> most_rows{};
};

/// Where a fragment's leaves come from. Each is asked for at most once, and only if it is needed.
class LeafSource {
 public:
  virtual ~LeafSource() = default;
  virtual ComposedLeaf input(const Input& input) = 0;
  /// For a node that is_scan(), without its filters.
  virtual ComposedLeaf scan(const Node& node, bool ordered) = 0;
  virtual RelationPtr function(const NodePtr& node, const RelationOf& relation_of) = 0;
  /// Computes the rows now, for several readers.
  virtual ComposedLeaf once(const RelationPtr& relation) = 0;
};

/// The root's rows as c0, c1 and so on, or as one Boolean if it has no columns.
RelationPtr compose(const Fragment& fragment, const Dialect& dialect, LeafSource& leaves);

/// For `explain`: a line for each relation below the root, and then the root's. It needs no cluster.
std::string composed_text(const Fragment& fragment, const Dialect& dialect);

/// Whether the readers of a shared node may each compute it: that gives the same rows, and costs less than keeping
/// them.
bool may_repeat(const NodePtr& shared);

/// A Scan's filters as a node of their own, over an Input for `slot`.
NodePtr without_scan(const Node& scan, size_t slot);

}  // namespace dalang::spark
