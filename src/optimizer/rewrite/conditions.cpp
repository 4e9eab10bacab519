#include "optimizer/rewrite/conditions.h"

#include <algorithm>

#include "dalang/plan/effects.h"

namespace dalang {
namespace {

bool is_truth(const Expr& expr, bool value) {
  return expr.type == TypeId::Boolean && expr.constant<Int128>() != nullptr && (*expr.constant<Int128>() != 0) == value;
}

ExprPtr simplify_step(const ExprPtr& expr);

/// (a AND b) OR (a AND c) is a AND (b OR c).
ExprPtr factor(const Exprs& branches) {
  std::vector<Exprs> parts;
  for (const auto& branch : branches) parts.push_back(split_operands(branch, "and"));
  Exprs common;
  for (const auto& part : parts[0]) {
    const auto has_it = [&](const Exprs& other) { return contains(other, *part); };
    if (is_harmless(*part) && std::ranges::all_of(parts, has_it)) common.push_back(part);
  }
  if (common.empty()) return nullptr;
  Exprs rests;
  for (auto& rest : parts) {
    std::erase_if(rest, [&](const ExprPtr& part) { return contains(common, *part); });
    rests.push_back(make_and(std::move(rest)));
  }
  common.push_back(simplify_step(make_or(std::move(rests))));
  return simplify_step(make_and(std::move(common)));
}

/// x = 1 OR x = 2 is x IN (1, 2).
ExprPtr as_list(const Exprs& branches) {
  Exprs args = {branches[0]->args.empty() ? nullptr : branches[0]->args[0]};
  for (const auto& branch : branches) {
    if (!(branch->calls("=") || branch->calls("in")) || branch->args[0]->as<ColumnRef>() == nullptr ||
        !equal(*branch->args[0], *args[0]) || branch->args[0]->type.is_nested()) {
      return nullptr;
    }
    args.insert(args.end(), branch->args.begin() + 1, branch->args.end());
  }
  const auto is_literal = [](const ExprPtr& arg) { return arg->as<Literal>() != nullptr; };
  return std::all_of(args.begin() + 1, args.end(), is_literal) ? make_test("in", std::move(args)) : nullptr;
}

ExprPtr simplify_connective(const ExprPtr& expr, bool is_and) {
  Exprs operands = split_operands(expr, is_and ? "and" : "or");
  const auto decides = [&](const ExprPtr& operand) { return is_truth(*operand, !is_and); };
  if (std::ranges::any_of(operands, decides)) return make_boolean(!is_and);
  std::erase_if(operands, [&](const ExprPtr& operand) { return is_truth(*operand, is_and); });
  if (is_and) return make_and(std::move(operands));
  if (operands.size() > 1) {
    if (auto list = as_list(operands)) return list;
    if (auto factored = factor(operands)) return factored;
  }
  return make_or(std::move(operands));
}

/// Values are totally ordered, NaN too, so each comparison has an opposite.
ExprPtr simplify_not(const ExprPtr& expr) {
  static const std::map<std::string, std::string> opposites = {{"=", "<>"},
                                                               {"<>", "="},
                                                               {"<", ">="},
                                                               {">=", "<"},
                                                               {">", "<="},
                                                               {"<=", ">"},
                                                               {"is_null", "is_not_null"},
                                                               {"is_not_null", "is_null"},
                                                               {"is_distinct", "is_not_distinct"},
                                                               {"is_not_distinct", "is_distinct"}};
  const Expr& operand = *expr->args[0];
  const auto* call = operand.as<Call>();
  if (call == nullptr || operand.args.empty() || operand.args[0]->type.is_nested()) return expr;
  if (call->function == "not") return operand.args[0];
  if (const auto opposite = opposites.find(call->function); opposite != opposites.end()) {
    return make_test(opposite->second, operand.args);
  }
  if (call->function != "and" && call->function != "or") return expr;
  Exprs negated;
  for (const auto& arg : operand.args) negated.push_back(simplify_not(make_test("not", {arg})));
  return simplify_step(make_test(call->function == "and" ? "or" : "and", std::move(negated)));
}

/// The constant of type `to` that casts to exactly `constant`, if that cast keeps values apart and in order.
ExprPtr narrowed(const Expr& constant, const Type& to) {
  const auto* number = constant.constant<Int128>();
  if (number == nullptr) return nullptr;
  const Type& from = constant.type;
  if (from == TypeId::Timestamp && to == TypeId::Date && *number % kMicrosPerDay == 0) {
    return make_literal(*number / kMicrosPerDay, to);
  }
  if (!from.is_exact_number() || !to.is_exact_number() || from.scale() < to.scale()) return nullptr;
  const Int128 unit = power_of_ten(from.scale() - to.scale());
  return *number % unit == 0 && range_of(to).contains(*number / unit) ? make_literal(*number / unit, to) : nullptr;
}

/// cast(x) < 5 is x < 5, which an index or a file's statistics can answer.
ExprPtr without_cast(const ExprPtr& expr) {
  const Expr& cast = *expr->args[0];
  if (cast.as<Cast>() == nullptr || cast.as<Cast>()->null_on_failure || step_can_raise(cast)) return expr;
  Exprs args = {cast.args[0]};
  for (size_t i = 1; i < expr->args.size(); ++i) {
    if (!args.emplace_back(narrowed(*expr->args[i], cast.args[0]->type))) return expr;
  }
  return make_test(expr->as<Call>()->function, std::move(args));
}

ExprPtr simplify_step(const ExprPtr& expr) {
  if (expr->calls("and") || expr->calls("or")) return simplify_connective(expr, expr->calls("and"));
  if (expr->calls("not")) return simplify_not(expr);
  if (expr->calls("in")) return without_cast(expr);
  if (!is_comparison(*expr)) return expr;
  const bool constant_first = expr->args[0]->as<Literal>() != nullptr && expr->args[1]->as<Literal>() == nullptr;
  return without_cast(constant_first ? flip_comparison(*expr) : expr);
}

/// An integer expression with its arithmetic done in the type `wide`.
ExprPtr widened(const ExprPtr& expr, const Type& wide) {
  const auto* number = expr->constant<Int128>();
  if (number != nullptr && range_of(wide).contains(*number)) return make_literal(*number, wide);
  const bool arithmetic = expr->calls("+") || expr->calls("-") || expr->calls("*") || expr->calls("negate");
  const auto is_integer = [](const ExprPtr& arg) { return arg->type.is_integer(); };
  if (!arithmetic || !std::ranges::all_of(expr->args, is_integer)) return make_cast(expr, wide);
  Exprs args;
  for (const auto& arg : expr->args) args.push_back(widened(arg, wide));
  return make_call(expr->as<Call>()->function, wide, std::move(args));
}

/// The most factors that are multiplied with each other in an expression.
int degree(const Expr& expr) {
  int result = expr.calls("*") ? 0 : 1;
  for (const auto& arg : expr.args) result = expr.calls("*") ? result + degree(*arg) : std::max(result, degree(*arg));
  return result;
}

}  // namespace

ExprPtr without_overflow(const Expr& predicate) {
  if (!is_comparison(predicate) || !predicate.args[0]->type.is_integer() || !can_raise(predicate)) return nullptr;
  for (const TypeId wide : {TypeId::Int64, TypeId::Int128}) {
    // Overflow of 128 bits is not foreseen, and three 64-bit factors could reach it.
    if (wide == TypeId::Int128 && degree(predicate) > 2) break;
    ExprPtr same =
        make_test(predicate.as<Call>()->function, {widened(predicate.args[0], wide), widened(predicate.args[1], wide)});
    if (is_harmless(*same)) return same;
  }
  return nullptr;
}

ExprPtr normalize(const ExprPtr& expr) { return transform(expr, simplify_step); }

Exprs conjuncts(const Exprs& predicates) {
  Exprs all;
  for (const auto& predicate : predicates) {
    for (auto& part : split_operands(predicate, "and")) {
      if (!is_truth(*part, true) && (is_volatile(*part) || !contains(all, *part))) all.push_back(std::move(part));
    }
  }
  return all;
}

ExprPtr implied_on(const ExprPtr& predicate, const ColumnSet& columns) {
  if (!predicate->calls("or")) return nullptr;
  Exprs branches;
  for (const auto& branch : predicate->args) {
    Exprs parts = split_operands(branch, "and");
    std::erase_if(parts, [&](const ExprPtr& part) { return !uses_only(*part, columns) || !is_harmless(*part); });
    if (parts.empty()) return nullptr;
    branches.push_back(make_and(std::move(parts)));
  }
  return simplify_step(make_or(std::move(branches)));
}

}  // namespace dalang
