#include <algorithm>
#include <utility>

#include "dalang/plan/effects.h"
#include "optimizer/rewrite/conditions.h"
#include "optimizer/rewrite/rules.h"

namespace dalang {
namespace {

bool tells_time(const Expr& expr) {
  static const std::set<std::string> functions = {
      "now",   "get_current_timestamp",  "transaction_timestamp", "current_date",
      "today", "current_localtimestamp", "current_localtime",     "get_current_time"};
  return expr.as<Call>() != nullptr && functions.contains(expr.as<Call>()->function);
}

/// The casts of constants that are common and certain enough to fold without asking DuckDB.
ExprPtr fold_plain_cast(const ExprPtr& expr) {
  const auto* operand = expr->as<Cast>() != nullptr ? expr->args[0]->as<Literal>() : nullptr;
  if (operand == nullptr) return expr;
  const Type& from = expr->args[0]->type;
  const Type& to = expr->type;
  if (is_null(operand->value)) return make_literal({}, to);
  if (from.is_exact_number() && to.is_exact_number()) {
    const auto number = rescale(std::get<Int128>(operand->value), from.scale(), to.scale());
    if (number && range_of(to).contains(*number)) return make_literal(*number, to);
  } else if (from.is_exact_number() && to == TypeId::Double) {
    return make_literal(decimal_to_double(std::get<Int128>(operand->value), from.scale()), to);
  } else if (from == TypeId::Text && to == TypeId::Date) {
    if (const auto days = parse_date(std::get<std::string>(operand->value))) return make_literal(Int128{*days}, to);
  } else if (from == TypeId::Text && to == TypeId::Boolean) {
    const auto& text = std::get<std::string>(operand->value);
    if (text == "t" || text == "f") return make_boolean(text == "t");
  }
  return expr;
}

/// Whether a Literal can hold the type's values.
bool has_literals(const Type& type) {
  const TypeId id = type.id();
  return !type.is_nested() && id != TypeId::Null && id != TypeId::Other && id != TypeId::TimestampS &&
         id != TypeId::TimestampMs && id != TypeId::TimestampNs;
}

/// Collects the constant parts of expressions, evaluates them in one go, and puts their values in.
class Folder {
 public:
  explicit Folder(bool only_time) : only_time_(only_time) {}

  void collect(const ExprPtr& expr, bool in_constant = false) {
    const bool constant = is_constant(*expr) && (!only_time_ || tells_time(*expr));
    // A constant that fails stays as it is, but the time within it is still fixed.
    if (constant && (!in_constant || tells_time(*expr)) && !contains(constants_, *expr)) constants_.push_back(expr);
    for (const auto& arg : expr->args) collect(arg, in_constant || constant);
  }

  void evaluate(const OptimizerOptions& options) {
    if (!constants_.empty()) values_ = options.evaluate_constants(constants_);
  }

  ExprPtr apply(const ExprPtr& expr) const {
    if (constants_.empty()) return expr;
    if (is_constant(*expr)) {
      const auto found = std::ranges::find_if(constants_, [&](const ExprPtr& other) { return equal(*other, *expr); });
      if (found != constants_.end() && !is_null(values_[found - constants_.begin()])) {
        return make_literal(values_[found - constants_.begin()], expr->type);
      }
    }
    Exprs args;
    for (const auto& arg : expr->args) args.push_back(apply(arg));
    return args == expr->args ? expr : std::make_shared<const Expr>(Expr{expr->node, expr->type, std::move(args)});
  }

 private:
  static bool is_constant(const Expr& expr) {
    const auto varies = [](const Expr& part) {
      return part.as<ColumnRef>() != nullptr || part.calls("lambda_parameter");
    };
    return expr.as<Literal>() == nullptr && has_literals(expr.type) && !any_part(expr, varies) && !is_volatile(expr);
  }

  bool only_time_;
  Exprs constants_;
  std::vector<Value> values_;
};

NodePtr map_expressions(const NodePtr& root, const std::function<ExprPtr(const ExprPtr&)>& change) {
  return transform(root, [&](const NodePtr& node) {
    Operator op = node->op;
    // A mark join's test must stay a comparison of a left expression with a right one, so only its sides may change.
    auto* join = std::get_if<Join>(&op);
    const Exprs tests = join != nullptr ? std::exchange(join->tests, {}) : Exprs{};
    for_each_expr(op, [&](ExprPtr& expr) { expr = change(expr); });
    for (const auto& test : tests) {
      join->tests.push_back(make_test(test->as<Call>()->function, {change(test->args[0]), change(test->args[1])}));
    }
    return make_node(std::move(op), node->inputs);
  });
}

}  // namespace

void simplify_expressions(Plan& plan, const OptimizerOptions& options) {
  const bool only_time = options.disabled_rules.contains("simplify_expressions");
  Folder folder(only_time);
  plan.root = map_expressions(plan.root, [&](const ExprPtr& expr) {
    const ExprPtr folded = only_time ? expr : transform(expr, fold_plain_cast);
    folder.collect(folded);
    return folded;
  });
  folder.evaluate(options);
  plan.root = map_expressions(
      plan.root, [&](const ExprPtr& expr) { return only_time ? folder.apply(expr) : normalize(folder.apply(expr)); });
}

}  // namespace dalang
