// The alternatives of a plan: groups of nodes that give the same rows and columns.
#pragma once

#include <deque>
#include <unordered_map>

#include "dalang/platform/mapping.h"
#include "optimizer/estimate/estimator.h"

namespace dalang {

struct Group {
  /// The first stands for the group. An alternative's inputs stand for their groups.
  Nodes alternatives;
};

/// Counts the work of the search. Past it, each step falls back to something cheaper.
class Budget {
 public:
  explicit Budget(size_t size) : left_(size) {}
  size_t left() const { return left_; }
  bool spend(size_t amount) {
    if (amount > left_) return exact_ = false;
    left_ -= amount;
    return true;
  }
  void give_up() { exact_ = false; }
  bool exact() const { return exact_; }

 private:
  size_t left_;
  bool exact_ = true;
};

/// The node over other inputs that give the same rows and columns; the node itself if they are its own.
NodePtr with_inputs(const NodePtr& node, Nodes inputs);

class Memo {
 public:
  explicit Memo(Estimator& estimator) : estimator_(estimator) {}

  const std::deque<Group>& groups() const { return groups_; }
  bool contains(const NodePtr& node) const { return groups_of_.contains(node.get()); }
  Group& group_of(const NodePtr& node) const { return *groups_of_.at(node.get()); }
  /// Gives a group to each node of a tree that has none.
  Group& add(const NodePtr& node);
  /// Adds a node with the group's rows and columns, and those of its inputs that are new.
  void add_alternative(Group& group, const NodePtr& node);

  /// Applies the mappings to all that can be reached from `group`, and to what they add.
  void inflate(Group& group, const std::vector<Mapping>& mappings, MappingContext& context, Budget& budget);

 private:
  Nodes matches(const Pattern& pattern, const NodePtr& node) const;

  Estimator& estimator_;
  std::deque<Group> groups_;
  std::unordered_map<const Node*, Group*> groups_of_;
  std::set<const Group*> inflated_;
};

}  // namespace dalang
