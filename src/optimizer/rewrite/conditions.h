// The logic of conditions. Everything here holds in three-valued logic.
#pragma once

#include "dalang/plan/expr.h"

namespace dalang {

/// An equal expression in which AND and OR are flat, NOT is pushed inwards, what all branches of an OR share is
/// factored out, and a comparison with a constant has its column on the left, without a cast where possible.
ExprPtr normalize(const ExprPtr& expr);

/// The parts of the predicates that are joined by AND, without repeats and without TRUE.
Exprs conjuncts(const Exprs& predicates);

/// For a comparison that only integer overflow can fail: the same in wider integers, which is harmless. Else null.
ExprPtr without_overflow(const Expr& predicate);

/// For an OR: a harmless predicate on `columns` alone that it implies, or null.
ExprPtr implied_on(const ExprPtr& predicate, const ColumnSet& columns);

}  // namespace dalang
