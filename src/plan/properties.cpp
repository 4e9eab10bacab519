#include "dalang/plan/properties.h"

#include <algorithm>

#include "dalang/plan/custom.h"
#include "dalang/plan/effects.h"

namespace dalang {
namespace {

bool outputs(const Node& node, ColumnId id) { return std::ranges::count(node.columns, id, &Column::id) > 0; }

const Expr* definition(const std::vector<Computed>& computed, ColumnId id) {
  const auto found = std::ranges::find_if(computed, [&](const Computed& c) { return c.column.id == id; });
  return found != computed.end() ? found->expr.get() : nullptr;
}

/// The column whose distinct values `expr` keeps distinct, if any.
const ColumnRef* injective_column(const Expr& expr) {
  const bool widens = expr.as<Cast>() != nullptr && !expr.as<Cast>()->null_on_failure && expr.type.is_integer() &&
                      expr.args[0]->type.is_integer();
  return widens ? injective_column(*expr.args[0]) : expr.as<ColumnRef>();
}

bool scan_is_unique(const Scan& scan, const ColumnSet& key, bool nulls_agree) {
  std::set<size_t> fields;
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    const bool comparable = !nulls_agree || !scan.table->fields[scan.fields[i]].nullable;
    if (comparable && key.contains(scan.columns[i].id)) fields.insert(scan.fields[i]);
  }
  return std::ranges::any_of(scan.table->indexes, [&](const Index& index) {
    return index.unique && std::ranges::all_of(index.fields, [&](size_t field) { return fields.contains(field); });
  });
}

bool rejected_by(const Exprs& predicates, ColumnId id) {
  return std::ranges::any_of(predicates, [&](const ExprPtr& predicate) { return rejects_nulls(*predicate, {id}); });
}

bool column_is_never_null(const Node& node, const Expr& column) {
  const ColumnId id = column.as<ColumnRef>()->id;
  const auto in_first_input = [&] { return outputs(*node.inputs[0], id) && is_never_null(*node.inputs[0], column); };
  const auto by_definition = [&](const std::vector<Computed>& computed) {
    const Expr* expr = definition(computed, id);
    return expr != nullptr && is_never_null(*node.inputs[0], *expr);
  };
  return std::visit(
      Overloaded{
          [&](const Scan& scan) {
            const size_t position = std::ranges::find(scan.columns, id, &Column::id) - scan.columns.begin();
            return !scan.table->fields[scan.fields.at(position)].nullable || rejected_by(scan.filters, id);
          },
          [&](const Filter& filter) { return rejected_by(filter.predicates, id) || in_first_input(); },
          [&](const Project& project) { return by_definition(project.computed) || in_first_input(); },
          [&](const Reuse& reuse) { return by_definition(reuse.columns); },
          [&](const Aggregate& aggregate) {
            const auto counts = [&](const AggregateCall& call) {
              return call.column.id == id && call.function == "count";
            };
            return std::ranges::any_of(aggregate.calls, counts) ||
                   (aggregate.sets.empty() && by_definition(aggregate.groups));
          },
          [&](const Join& join) {
            const bool filters = join.kind == JoinKind::Inner || join.kind == JoinKind::Semi;
            if (filters && rejected_by(join.conditions, id)) return true;
            if (outputs(*node.inputs[1], id)) return filters && is_never_null(*node.inputs[1], column);
            return join.kind != JoinKind::Full && in_first_input();
          },
          [&](const auto&) { return node.inputs.size() == 1 && in_first_input(); },
      },
      node.op);
}

}  // namespace

bool is_ordered(const Node& node) {
  if (node.is<Sort>()) return true;
  if (const auto* raw = node.as<RawSql>()) return raw->is_whole_query() || raw->ordered;
  if (const auto* loop = node.as<Loop>()) return loop->ordered;
  if (const auto* reuse = node.as<Reuse>()) return reuse->ordered;
  if (const auto* held = node.as<Held>()) return held->ordered;
  if (const auto* extension = node.as<Extension>()) {
    const CustomOperator::Order order = extension->op->order;
    return order == CustomOperator::Order::Fixed ||
           (order == CustomOperator::Order::Kept && is_ordered(*node.inputs[0]));
  }
  return (node.is<Project>() || node.is<Filter>() || node.is<Limit>() || node.is<Unnest>() || node.is<Hinted>()) &&
         is_ordered(*node.inputs[0]);
}

bool has_exactly_one_row(const Node& node) {
  if (const auto* values = node.as<Values>()) return values->rows.size() == 1;
  if (const auto* aggregate = node.as<Aggregate>()) return aggregate->groups.empty() && aggregate->sets.empty();
  return (node.is<Project>() || node.is<Reuse>()) && has_exactly_one_row(*node.inputs[0]);
}

bool is_unique(const Node& node, const ColumnSet& key, bool nulls_agree) {
  const auto below = [&](const ColumnSet& columns) { return is_unique(*node.inputs[0], columns, nulls_agree); };
  const auto through = [&](const std::vector<Computed>& computed) {
    ColumnSet inner = key;
    for (const auto& [column, expr] : computed) {
      const auto* ref = injective_column(*expr);
      if (ref != nullptr && key.contains(column.id)) inner.insert(ref->id);
    }
    return below(inner);
  };
  return std::visit(
      Overloaded{
          [&](const Scan& scan) { return scan_is_unique(scan, key, nulls_agree); },
          [&](const Values& values) { return values.rows.size() <= 1; },
          [&](const Domain& domain) { return std::ranges::includes(key, ids_of(domain.columns)); },
          [&](const Aggregate& aggregate) {
            return aggregate.sets.empty() && std::ranges::all_of(aggregate.groups, [&](const Computed& group) {
                     return key.contains(group.column.id);
                   });
          },
          [&](const Project& project) { return through(project.computed); },
          [&](const Reuse& reuse) { return through(reuse.columns); },
          [&](const Limit& limit) { return limit.count.value_or(2) <= 1 || below(key); },
          [&](const Sort& sort) { return (sort.limit && sort.limit->count.value_or(2) <= 1) || below(key); },
          [&](const Filter&) { return below(key); },
          [&](const Window&) { return below(key); },
          [&](const Join& join) {
            const bool multiplies = join.kind == JoinKind::Inner || join.kind == JoinKind::Left;
            return join.kind != JoinKind::Full && below(key) && (!multiplies || matches_at_most_once(node));
          },
          [&](const auto&) { return false; },
      },
      node.op);
}

bool is_never_null(const Node& node, const Expr& expr) {
  if (expr.as<ColumnRef>() != nullptr) return column_is_never_null(node, expr);
  if (const auto* literal = expr.as<Literal>()) return !is_null(literal->value);
  const auto* cast = expr.as<Cast>();
  return cast != nullptr && !cast->null_on_failure && expr.args[0]->type.is_number() &&
         is_never_null(node, *expr.args[0]);
}

ExprPtr oriented_comparison(const ExprPtr& condition, const ColumnSet& left, const ColumnSet& right) {
  if (!is_comparison(*condition)) return nullptr;
  const auto over = [&](size_t arg, const ColumnSet& columns) {
    return uses_only(*condition->args[arg], columns) && uses_any(*condition->args[arg], columns);
  };
  if (over(0, left) && over(1, right)) return condition;
  return over(0, right) && over(1, left) ? flip_comparison(*condition) : nullptr;
}

Exprs join_keys(const Node& join) {
  const ColumnSet left = ids_of(join.inputs[0]->columns);
  const ColumnSet right = ids_of(join.inputs[1]->columns);
  Exprs keys;
  for (const auto& condition : join.as<Join>()->conditions) {
    if (!condition->calls("=") && !condition->calls("is_not_distinct")) continue;
    if (auto key = oriented_comparison(condition, left, right)) keys.push_back(std::move(key));
  }
  return keys;
}

bool matches_at_most_once(const Node& join) {
  ColumnSet key;
  bool nulls_agree = false;
  for (const auto& equality : join_keys(join)) {
    if (const auto* ref = injective_column(*equality->args[1])) {
      key.insert(ref->id);
      nulls_agree |= !equality->calls("=");
    }
  }
  return is_unique(*join.inputs[1], key, nulls_agree);
}

}  // namespace dalang
