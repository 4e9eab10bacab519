#include "join_keys.h"

#include <algorithm>
#include <utility>

#include "dalang/plan/properties.h"
#include "table.h"

namespace dalang::sqlite {
namespace {

bool scans_here(const Node& root, const std::string& platform) {
  std::set<const Node*> seen;
  for (std::vector<const Node*> pending = {&root}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    if (node->is<Scan>() && node->as<Scan>()->table->platform == platform) return true;
    for (const NodePtr& input : node->inputs) pending.push_back(input.get());
  }
  return false;
}

/// Whether SQLite could index the values of `expr` over the rows of `node`. It indexes only columns that it holds:
/// those of a table that need no conversion to be compared, and those of a subquery that it cannot merge.
/// With `existing`, only an index counts that is there already: a table's own, or that of rows from elsewhere.
bool is_indexable(const Node& node, const Expr& expr, const std::string& platform, bool existing = false) {
  const auto* ref = expr.as<ColumnRef>();
  if (ref == nullptr) return false;
  if (const auto* scan = node.as<Scan>()) {
    const auto column = std::ranges::find(scan->columns, ref->id, &Column::id);
    if (scan->table->platform != platform || column == scan->columns.end()) return true;
    const size_t field = scan->fields[column - scan->columns.begin()];
    const auto leads = [&](const Index& index) { return index.fields[0] == field; };
    return static_cast<const SqliteTable&>(*scan->table).storage[field].equatable &&
           (!existing || std::ranges::any_of(scan->table->indexes, leads));
  }
  if (const auto* project = node.as<Project>()) {
    for (const Computed& computed : project->computed) {
      if (computed.column.id == ref->id) return is_indexable(*node.inputs[0], *computed.expr, platform, existing);
    }
  } else if (!node.is<Filter>() && !node.is<Join>()) {
    return !existing || !scans_here(node, platform);
  }
  return std::ranges::all_of(node.inputs, [&](const NodePtr& input) {
    return !ids_of(input->columns).contains(ref->id) || is_indexable(*input, expr, platform, existing);
  });
}

bool runs_as_in(const Node& node) {
  const Join& join = *node.as<Join>();
  const auto is_plain = [](const ExprPtr& key) { return key->calls("="); };
  return join.kind == JoinKind::Semi &&
         std::cmp_equal(std::ranges::count_if(join_keys(node), is_plain), join.conditions.size());
}

/// Adds the node's columns that are a table's, are compared as stored, and have no index that was checked.
void collect_unchecked(const Node& node, ColumnSet& unchecked) {
  if (const auto* scan = node.as<Scan>()) {
    for (size_t i = 0; i < scan->columns.size(); ++i) {
      const Storage& storage = static_cast<const SqliteTable&>(*scan->table).storage[scan->fields[i]];
      if (storage.equatable && !storage.searchable) unchecked.insert(scan->columns[i].id);
    }
  } else if (const auto* project = node.as<Project>()) {
    for (const auto& [column, expr] : project->computed) {
      const auto* ref = expr->as<ColumnRef>();
      if (ref != nullptr && unchecked.contains(ref->id)) unchecked.insert(column.id);
    }
  }
}

/// Conditions that are always true. As each is on one table, SQLite tests it on each row that it looks up or indexes.
Exprs checks(const Join& join, const Node& input, const ColumnSet& unchecked) {
  Exprs reads;
  for (const Column& column : input.columns) {
    const ExprPtr ref = make_ref(column);
    const auto compares = [&](const ExprPtr& condition) { return contains(condition->args, *ref); };
    if (unchecked.contains(column.id) && std::ranges::any_of(join.conditions, compares)) {
      reads.push_back(make_or({make_test("is_not_null", {ref}), make_test("is_null", {ref})}));
    }
  }
  return reads;
}

}  // namespace

bool searches_index(const Node& join, size_t side, const std::string& platform) {
  const Node& input = *join.inputs[side];
  // Only IN can drive the index of a semi-join's left input.
  if (side == 0 && join.as<Join>()->kind == JoinKind::Semi && !runs_as_in(join)) return false;
  return std::ranges::any_of(join_keys(join), [&](const ExprPtr& key) {
    return is_indexable(input, *key->args[side], platform, /*existing=*/true);
  });
}

bool loops_despite_keys(const Node& join, const std::string& platform) {
  const Exprs keys = join_keys(join);
  if (keys.empty() || runs_as_in(join)) return false;
  const JoinKind kind = join.as<Join>()->kind;
  const Node& right = *join.inputs[1];
  // SQLite builds no index of its own for a full join or for a correlated subquery.
  if (kind == JoinKind::Full) {
    const bool is_bare = right.is<Scan>() && right.as<Scan>()->filters.empty();
    return !searches_index(join, 1, platform) || (!is_bare && scans_here(right, platform));
  }
  if (kind == JoinKind::Semi || kind == JoinKind::Anti || kind == JoinKind::Mark) {
    return !searches_index(join, 1, platform);
  }
  return std::ranges::none_of(keys, [&](const ExprPtr& key) {
    return is_indexable(right, *key->args[1], platform) ||
           (kind == JoinKind::Inner && is_indexable(*join.inputs[0], *key->args[0], platform));
  });
}

NodePtr with_checked_keys(const NodePtr& root) {
  ColumnSet unchecked;
  const NodePtr checked = transform(root, [&](const NodePtr& node) {
    collect_unchecked(*node, unchecked);
    if (!node->is<Join>()) return node;
    Join join = *node->as<Join>();
    const Exprs left = checks(join, *node->inputs[0], unchecked);
    const Exprs right = runs_as_in(*node) ? Exprs() : checks(join, *node->inputs[1], unchecked);
    if (left.empty() && right.empty()) return node;
    // A filter on the right input of an outer join would put it in a subquery, away from its indexes.
    join.conditions.insert(join.conditions.end(), right.begin(), right.end());
    return make_node(std::move(join), {make_filter(left, node->inputs[0]), node->inputs[1]}, node->columns);
  });
  return make_node(checked->op, checked->inputs, root->columns);
}

}  // namespace dalang::sqlite
