#include "dalang/plan/expr.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "dalang/text.h"

namespace dalang {
namespace {

const std::map<std::string, std::string, std::less<>>& flipped_comparisons() {
  static const std::map<std::string, std::string, std::less<>> flipped = {
      {"=", "="},
      {"<>", "<>"},
      {"<", ">"},
      {"<=", ">="},
      {">", "<"},
      {">=", "<="},
      {"is_distinct", "is_distinct"},
      {"is_not_distinct", "is_not_distinct"},
  };
  return flipped;
}

ExprPtr make_connective(std::string function, Exprs operands, bool when_empty) {
  if (operands.empty()) return make_boolean(when_empty);
  return operands.size() == 1 ? operands[0] : make_test(std::move(function), std::move(operands));
}

bool identical(const Value& a, const Value& b) {
  const auto* x = std::get_if<double>(&a);
  const auto* y = std::get_if<double>(&b);
  return x != nullptr && y != nullptr ? std::bit_cast<uint64_t>(*x) == std::bit_cast<uint64_t>(*y) : a == b;
}

bool is_infix(const Expr& expr) {
  const auto* call = expr.as<Call>();
  return call != nullptr && expr.args.size() >= 2 &&
         (std::ispunct(static_cast<unsigned char>(call->function[0])) != 0 || expr.calls("and") || expr.calls("or") ||
          expr.calls("like") || expr.calls("in"));
}

}  // namespace

ExprPtr make_ref(const Column& column) {
  return std::make_shared<const Expr>(Expr{ColumnRef{column.id, column.name}, column.type, {}});
}

Exprs make_refs(const std::vector<Column>& columns) {
  Exprs refs;
  for (const auto& column : columns) refs.push_back(make_ref(column));
  return refs;
}

ExprPtr make_literal(Value value, Type type) {
  return std::make_shared<const Expr>(Expr{Literal{std::move(value)}, std::move(type), {}});
}

ExprPtr make_boolean(bool value) { return make_literal(Int128{value ? 1 : 0}, TypeId::Boolean); }

ExprPtr make_call(std::string function, Type type, Exprs args) {
  return std::make_shared<const Expr>(Expr{Call{std::move(function)}, std::move(type), std::move(args)});
}

ExprPtr make_test(std::string function, Exprs args) {
  return make_call(std::move(function), TypeId::Boolean, std::move(args));
}

ExprPtr make_cast(ExprPtr expr, Type type, bool null_on_failure) {
  if (expr->type == type) return expr;
  return std::make_shared<const Expr>(Expr{Cast{null_on_failure}, std::move(type), {std::move(expr)}});
}

ExprPtr make_and(Exprs operands) { return make_connective("and", std::move(operands), true); }
ExprPtr make_or(Exprs operands) { return make_connective("or", std::move(operands), false); }

Exprs split_operands(const ExprPtr& expr, std::string_view connective) {
  if (!expr->calls(connective)) return {expr};
  Exprs operands;
  for (const auto& arg : expr->args) std::ranges::move(split_operands(arg, connective), std::back_inserter(operands));
  return operands;
}

bool is_comparison(const Expr& expr) {
  const auto* call = expr.as<Call>();
  return call != nullptr && flipped_comparisons().contains(call->function);
}

ExprPtr flip_comparison(const Expr& comparison) {
  return make_test(flipped_comparisons().at(comparison.as<Call>()->function), {comparison.args[1], comparison.args[0]});
}

bool equal(const Expr& a, const Expr& b) {
  if (&a == &b) return true;
  if (a.node.index() != b.node.index() || a.type != b.type) return false;
  if (const auto* ref = a.as<ColumnRef>()) return ref->id == b.as<ColumnRef>()->id;
  if (const auto* literal = a.as<Literal>()) return identical(literal->value, b.as<Literal>()->value);
  const auto* call = a.as<Call>();
  if (call != nullptr ? !b.calls(call->function) : a.as<Cast>()->null_on_failure != b.as<Cast>()->null_on_failure) {
    return false;
  }
  return std::ranges::equal(a.args, b.args, [](const ExprPtr& x, const ExprPtr& y) { return equal(*x, *y); });
}

bool contains(const Exprs& list, const Expr& expr) {
  return std::ranges::any_of(list, [&](const ExprPtr& item) { return equal(*item, expr); });
}

bool any_part(const Expr& expr, const std::function<bool(const Expr&)>& test) {
  return test(expr) || std::ranges::any_of(expr.args, [&](const ExprPtr& arg) { return any_part(*arg, test); });
}

void collect_columns(const Expr& expr, ColumnSet& into) {
  if (const auto* ref = expr.as<ColumnRef>()) into.insert(ref->id);
  for (const auto& arg : expr.args) collect_columns(*arg, into);
}

ColumnSet columns_of(const Expr& expr) {
  ColumnSet columns;
  collect_columns(expr, columns);
  return columns;
}

ColumnSet ids_of(const std::vector<Column>& columns) {
  ColumnSet ids;
  for (const auto& column : columns) ids.insert(column.id);
  return ids;
}

bool uses_only(const Expr& expr, const ColumnSet& columns) {
  if (const auto* ref = expr.as<ColumnRef>()) return columns.contains(ref->id);
  return std::ranges::all_of(expr.args, [&](const ExprPtr& arg) { return uses_only(*arg, columns); });
}

bool uses_any(const Expr& expr, const ColumnSet& columns) {
  if (const auto* ref = expr.as<ColumnRef>()) return columns.contains(ref->id);
  return std::ranges::any_of(expr.args, [&](const ExprPtr& arg) { return uses_any(*arg, columns); });
}

ExprPtr transform(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& change) {
  Exprs args;
  args.reserve(expr->args.size());
  for (const auto& arg : expr->args) args.push_back(transform(arg, change));
  if (args == expr->args) return change(expr);
  return change(std::make_shared<const Expr>(Expr{expr->node, expr->type, std::move(args)}));
}

ExprPtr substitute(const ExprPtr& expr, const Substitution& replacements) {
  return transform(expr, [&](const ExprPtr& part) {
    const auto* ref = part->as<ColumnRef>();
    const auto found = ref != nullptr ? replacements.find(ref->id) : replacements.end();
    return found != replacements.end() ? found->second : part;
  });
}

std::string to_string(const Expr& expr) {
  if (const auto* ref = expr.as<ColumnRef>()) return ref->name;
  if (const auto* literal = expr.as<Literal>()) {
    const std::string text = value_text(literal->value, expr.type);
    const bool bare = is_null(literal->value) || expr.type.is_number() || expr.type == TypeId::Boolean;
    return bare ? text : quote_text(text);
  }
  if (const auto* cast = expr.as<Cast>()) {
    return fmt::format("{}cast({} as {})", cast->null_on_failure ? "try_" : "", to_string(*expr.args[0]),
                       expr.type.sql());
  }
  const std::string& function = expr.as<Call>()->function;
  std::vector<std::string> args;
  for (const auto& arg : expr.args) {
    args.push_back(is_infix(expr) && is_infix(*arg) ? "(" + to_string(*arg) + ")" : to_string(*arg));
  }
  if (function == "in") return args[0] + " in (" + join({args.begin() + 1, args.end()}, ", ") + ")";
  return is_infix(expr) ? join(args, " " + function + " ") : function + "(" + join(args, ", ") + ")";
}

}  // namespace dalang
