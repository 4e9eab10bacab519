#include "dalang/plan/operators.h"

namespace dalang {
namespace {

/// Walks the expressions of a const or mutable operator.
template <class Visit>
struct ExprWalker {
  const Visit& visit;

  template <class T>
  void operator()(T& item) const {
    using Plain = std::remove_const_t<T>;
    if constexpr (std::is_same_v<Plain, ExprPtr>) {
      if (item) visit(item);
    } else if constexpr (std::ranges::range<T>) {
      for (auto& element : item) (*this)(element);
    } else if constexpr (std::is_same_v<Plain, Computed> || std::is_same_v<Plain, SortKey>) {
      all(item.expr);
    } else if constexpr (std::is_same_v<Plain, AggregateCall>) {
      all(item.args, item.filter, item.order);
    } else if constexpr (std::is_same_v<Plain, WindowCall>) {
      all(item.call, item.partition, item.order, item.frame.start.offset, item.frame.end.offset);
    } else if constexpr (std::is_same_v<Plain, Scan>) {
      all(item.filters);
    } else if constexpr (std::is_same_v<Plain, Values>) {
      all(item.rows);
    } else if constexpr (std::is_same_v<Plain, Filter>) {
      all(item.predicates);
    } else if constexpr (std::is_same_v<Plain, Project>) {
      all(item.computed);
    } else if constexpr (std::is_same_v<Plain, Join>) {
      all(item.conditions, item.tests);
    } else if constexpr (std::is_same_v<Plain, Aggregate>) {
      all(item.groups, item.calls);
    } else if constexpr (std::is_same_v<Plain, Window>) {
      all(item.calls);
    } else if constexpr (std::is_same_v<Plain, Sort>) {
      all(item.keys);
    } else if constexpr (requires { item.sources; }) {
      all(item.sources);
    } else if constexpr (std::is_same_v<Plain, Unnest>) {
      all(item.lists);
    } else if constexpr (std::is_same_v<Plain, Reuse>) {
      all(item.columns);
    } else {
      static_assert(std::is_same_v<Plain, Domain> || std::is_same_v<Plain, Limit> || std::is_same_v<Plain, Hinted> ||
                    std::is_same_v<Plain, LoopVariable> || std::is_same_v<Plain, Held> || std::is_same_v<Plain, Input>);
    }
  }

  template <class... Items>
  void all(Items&... items) const {
    ((*this)(items), ...);
  }
};

/// Walks the columns that a const or mutable operator defines.
template <class Op, class Visit>
void walk_definitions(Op& op, const Visit& visit) {
  const auto each = [&](auto& items) {
    for (auto& item : items) {
      if constexpr (requires { item.call; }) {
        visit(item.call.column);
      } else if constexpr (requires { item.column; }) {
        visit(item.column);
      } else {
        visit(item);
      }
    }
  };
  std::visit(
      [&](auto& item) {
        if constexpr (requires { item.columns; }) each(item.columns);
        if constexpr (requires { item.computed; }) each(item.computed);
        if constexpr (requires { item.lists; }) each(item.lists);
        if constexpr (requires { item.groups; }) each(item.groups);
        if constexpr (requires { item.calls; }) each(item.calls);
        if constexpr (requires { item.groupings; }) each(item.groupings);
        if constexpr (requires { item.mark; }) {
          if (item.kind == JoinKind::Mark) visit(item.mark);
        }
      },
      op);
}

}  // namespace

void for_each_expr(Operator& op, const std::function<void(ExprPtr&)>& visit) {
  std::visit(ExprWalker<std::function<void(ExprPtr&)>>{visit}, op);
}

void for_each_expr(const Operator& op, const std::function<void(const ExprPtr&)>& visit) {
  std::visit(ExprWalker<std::function<void(const ExprPtr&)>>{visit}, op);
}

std::vector<Column> defined_columns(const Operator& op) {
  std::vector<Column> columns;
  walk_definitions(op, [&](const Column& column) { columns.push_back(column); });
  return columns;
}

void for_each_defined(Operator& op, const std::function<void(Column&)>& visit) { walk_definitions(op, visit); }

}  // namespace dalang
