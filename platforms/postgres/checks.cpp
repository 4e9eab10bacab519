#include "checks.h"

#include <algorithm>

#include "column_types.h"
#include "table.h"

namespace dalang::postgres {
namespace {

using Excess = StoredColumn::Excess;

/// Whether the result is NaN if an argument is.
bool passes_nan(const Expr& expr) {
  return expr.type.id() == TypeId::Decimal &&
         (expr.as<Cast>() != nullptr || expr.calls("+") || expr.calls("-") || expr.calls("*") || expr.calls("negate"));
}

/// The same for an aggregate. The least value is NaN only if all are, but then it does not need the others' rows.
bool passes_nan(const AggregateCall& call) {
  return call.column.type.id() == TypeId::Decimal && call.order.empty() &&
         (call.function == "sum" || call.function == "min" || call.function == "max");
}

/// Follows the values of scanned columns up a plan, and finds those that some operator uses up.
class Tracer {
 public:
  Tracer(const NodePtr& root, bool result_stays) : results_(ids_of(root->columns)) {
    for (const auto& node : post_order(root)) std::visit([&](const auto& op) { trace(op); }, node->op);
    if (!result_stays) return;
    for (const ColumnId id : results_) used_up_.merge(origins_of(id));
  }

  bool is_used_up(ColumnId scanned) const { return used_up_.contains(scanned); }
  bool is_semi_join_key(ColumnId scanned) const { return semi_join_keys_.contains(scanned); }

  void describe(const std::vector<Column>& columns, CheckedPlan& plan) const {
    for (const auto& column : columns) {
      std::set<std::string> paths;
      for (const ColumnId origin : origins_of(column.id)) {
        const auto& [table, field] = scanned_.at(origin);
        paths.insert(column_path(*table, table->fields[field].name));
      }
      plan.origins[column.id].assign(paths.begin(), paths.end());
      if (!computed_.contains(column.id) && !paths.empty()) plan.unchanged.insert(column.id);
    }
  }

 private:
  ColumnSet origins_of(ColumnId id) const {
    const auto found = origins_.find(id);
    return found != origins_.end() ? found->second : ColumnSet{};
  }

  Excess excess_of(ColumnId scanned) const {
    const auto& [table, field] = scanned_.at(scanned);
    return table->stored[field].excess;
  }

  void use_up(const Expr& expr) {
    for (const ColumnId id : columns_of(expr)) used_up_.merge(origins_of(id));
  }

  /// The scanned columns whose NaN makes `expr` NaN. It uses up all others that it reads.
  ColumnSet nan_origins(const Expr& expr) {
    ColumnSet found;
    if (const auto* ref = expr.as<ColumnRef>()) {
      for (const ColumnId origin : origins_of(ref->id)) {
        (excess_of(origin) == Excess::NotANumber ? found : used_up_).insert(origin);
      }
    } else if (passes_nan(expr) || (expr.calls("case") && expr.type.id() == TypeId::Decimal)) {
      for (const auto& arg : expr.args) found.merge(nan_origins(*arg));
    } else {
      use_up(expr);
    }
    return found;
  }

  void define(const Column& column, const Expr& expr) {
    const auto* ref = expr.as<ColumnRef>();
    origins_[column.id].merge(ref != nullptr ? origins_of(ref->id) : nan_origins(expr));
    if (ref == nullptr || computed_.contains(ref->id)) computed_.insert(column.id);
  }

  void trace(const Scan& scan) {
    for (size_t i = 0; i < scan.columns.size(); ++i) {
      scanned_[scan.columns[i].id] = {&as_postgres(*scan.table), scan.fields[i]};
      origins_[scan.columns[i].id] = {scan.columns[i].id};
    }
  }

  void trace(const Project& project) {
    for (const auto& [column, expr] : project.computed) define(column, *expr);
  }

  void trace(const Reuse& reuse) {
    for (const auto& [column, expr] : reuse.columns) define(column, *expr);
  }

  void trace(const Aggregate& aggregate) {
    for (const auto& group : aggregate.groups) {
      define(group.column, *group.expr);
      // A NaN makes a group of its own, which the decoder sees if it sees the key.
      if (results_.contains(group.column.id)) {
        nan_origins(*group.expr);
      } else {
        use_up(*group.expr);
      }
    }
    for (const auto& call : aggregate.calls) {
      computed_.insert(call.column.id);
      for (const auto& arg : call.args) {
        if (passes_nan(call)) {
          origins_[call.column.id].merge(nan_origins(*arg));
        } else {
          use_up(*arg);
        }
      }
      if (call.filter) use_up(*call.filter);
      for (const auto& key : call.order) use_up(*key.expr);
    }
  }

  /// An order by the stored values is right for any of them. It stays open to an index, unless it would hide a number
  /// of any size from the decoder.
  void trace(const Sort& sort) {
    for (const auto& key : sort.keys) {
      const auto* ref = key.expr->as<ColumnRef>();
      if (ref == nullptr || !results_.contains(ref->id)) nan_origins(*key.expr);
    }
  }

  void trace(const SetOperation& operation) {
    for (const auto& sources : operation.sources) {
      for (size_t i = 0; i < sources.size(); ++i) {
        define(operation.columns[i], *sources[i]);
        if (operation.kind != SetOperation::Kind::Union) use_up(*sources[i]);
      }
    }
  }

  void trace(const Join& join) {
    for (const auto& test : join.tests) use_up(*test);
    for (const auto& condition : join.conditions) {
      use_up(*condition);
      if (join.kind != JoinKind::Semi) continue;
      for (const ColumnId id : columns_of(*condition)) semi_join_keys_.merge(origins_of(id));
    }
  }

  template <class Other>
  void trace(const Other& other) {
    const Operator op = other;
    for_each_expr(op, [&](const ExprPtr& expr) { use_up(*expr); });
  }

  ColumnSet results_;
  std::map<ColumnId, std::pair<const PostgresTable*, size_t>> scanned_;
  std::map<ColumnId, ColumnSet> origins_;
  ColumnSet computed_;
  ColumnSet used_up_;
  ColumnSet semi_join_keys_;
};

/// Replaces the columns that a condition only compares or tests for NULL.
ExprPtr substitute_compared(const ExprPtr& condition, const Substitution& replacements) {
  const bool connects = condition->calls("and") || condition->calls("or") || condition->calls("not");
  const bool compares = is_comparison(*condition) || condition->calls("in") || condition->calls("is_null") ||
                        condition->calls("is_not_null");
  Expr copy = *condition;
  for (auto& arg : copy.args) {
    if (connects) arg = substitute_compared(arg, replacements);
    if (compares && arg->as<ColumnRef>() != nullptr) arg = substitute(arg, replacements);
  }
  return std::make_shared<const Expr>(std::move(copy));
}

/// Each column with an excess is read a second time, for the filters that need no check.
void add_checks(Scan& scan, const Tracer& tracer, ColumnId& last_id) {
  const auto table = std::make_shared<PostgresTable>(as_postgres(*scan.table));
  const size_t count = scan.columns.size();
  Substitution anywhere;
  Substitution where_compared;
  for (size_t i = 0; i < count; ++i) {
    const size_t field = scan.fields[i];
    const Excess excess = table->stored[field].excess;
    if (excess == Excess::None) continue;
    const Column unchecked{++last_id, scan.columns[i].type, scan.columns[i].name};
    (excess == Excess::NotANumber ? anywhere : where_compared)[scan.columns[i].id] = make_ref(unchecked);
    scan.columns.push_back(unchecked);
    scan.fields.push_back(table->fields.size());
    table->fields.push_back(scan.table->fields[field]);
    table->stored.push_back(as_postgres(*scan.table).stored[field]);
  }
  ColumnSet computed_with;
  for (auto& filter : scan.filters) {
    filter = substitute_compared(substitute(filter, anywhere), where_compared);
    collect_columns(*filter, computed_with);
  }
  for (size_t i = 0; i < count; ++i) {
    StoredColumn& stored = table->stored[scan.fields[i]];
    const ColumnId id = scan.columns[i].id;
    stored.is_semi_join_key = tracer.is_semi_join_key(id);
    stored.is_checked |= stored.excess != Excess::None && (tracer.is_used_up(id) || computed_with.contains(id));
  }
  scan.table = table;
}

}  // namespace

CheckedPlan with_checks(const NodePtr& root, bool stays) {
  const Tracer tracer(root, stays);
  const Nodes nodes = post_order(root);
  ColumnId last_id = 0;
  for (const auto& node : nodes) {
    for (const auto& column : defined_columns(node->op)) last_id = std::max(last_id, column.id);
  }
  // Unlike transform(), this keeps each node's columns.
  std::map<const Node*, NodePtr> copies;
  for (const auto& node : nodes) {
    Node copy = *node;
    for (auto& input : copy.inputs) input = copies.at(input.get());
    if (auto* scan = std::get_if<Scan>(&copy.op)) add_checks(*scan, tracer, last_id);
    copies[node.get()] = std::make_shared<const Node>(std::move(copy));
  }
  CheckedPlan plan{.root = copies.at(root.get())};
  tracer.describe(root->columns, plan);
  return plan;
}

}  // namespace dalang::postgres
