// Typed, immutable scalar expressions.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "dalang/plan/value.h"

namespace DALANG_API dalang {

/// Names a column throughout a plan. One operator defines it, and rewrites keep it.
using ColumnId = uint32_t;
using ColumnSet = std::set<ColumnId>;

struct Column {
  ColumnId id = 0;
  Type type;
  std::string name;  ///< For people only.
};

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;
using Exprs = std::vector<ExprPtr>;

struct ColumnRef {
  ColumnId id;
  std::string name;
};

struct Literal {
  Value value;
};

/// A function, under DuckDB's name for it, or one of SQL's own forms:
/// `= <> < <= > >= is_distinct is_not_distinct and or not is_null is_not_null coalesce like negate try`,
/// `in` (the operand, then the list) and `case` (pairs of condition and result, then the default).
/// Arguments are already cast to the types that the function takes.
struct Call {
  std::string function;
};

struct Cast {
  bool null_on_failure = false;
};

struct Expr {
  std::variant<ColumnRef, Literal, Call, Cast> node;
  Type type;
  Exprs args;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&node);
  }
  bool calls(std::string_view function) const {
    const auto* call = as<Call>();
    return call != nullptr && call->function == function;
  }
  /// The value of a literal that is not NULL and is held as a T.
  template <class T>
  const T* constant() const {
    const auto* literal = as<Literal>();
    return literal != nullptr ? std::get_if<T>(&literal->value) : nullptr;
  }
};

ExprPtr make_ref(const Column& column);
Exprs make_refs(const std::vector<Column>& columns);
ExprPtr make_literal(Value value, Type type);
ExprPtr make_boolean(bool value);
ExprPtr make_call(std::string function, Type type, Exprs args);
/// A call that gives a boolean.
ExprPtr make_test(std::string function, Exprs args);
/// `expr` itself when it has the type already.
ExprPtr make_cast(ExprPtr expr, Type type, bool null_on_failure = false);
/// TRUE for no operand, and the operand itself for one.
ExprPtr make_and(Exprs operands);
ExprPtr make_or(Exprs operands);

/// The operands of nested calls of `connective` (`and` or `or`), or just `expr`.
Exprs split_operands(const ExprPtr& expr, std::string_view connective);
/// Whether `expr` is one of `= <> < <= > >= is_distinct is_not_distinct`.
bool is_comparison(const Expr& expr);
/// The same comparison with its operands exchanged.
ExprPtr flip_comparison(const Expr& comparison);

bool equal(const Expr& a, const Expr& b);
bool contains(const Exprs& list, const Expr& expr);
/// Whether `test` holds for `expr` or any part of it.
bool any_part(const Expr& expr, const std::function<bool(const Expr&)>& test);

void collect_columns(const Expr& expr, ColumnSet& into);
ColumnSet columns_of(const Expr& expr);
ColumnSet ids_of(const std::vector<Column>& columns);
bool uses_only(const Expr& expr, const ColumnSet& columns);
bool uses_any(const Expr& expr, const ColumnSet& columns);

/// Rebuilds `expr` bottom-up, giving each part to `change`. Unchanged parts are shared.
ExprPtr transform(const ExprPtr& expr, const std::function<ExprPtr(const ExprPtr&)>& change);
using Substitution = std::map<ColumnId, ExprPtr>;
ExprPtr substitute(const ExprPtr& expr, const Substitution& replacements);

std::string to_string(const Expr& expr);

}  // namespace DALANG_API dalang
