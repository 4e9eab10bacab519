// Comparisons of row values, such as `(a, b) < (1, 2)`, as comparisons of their members, which any engine can run.
#pragma once

#include "dalang/plan/expr.h"

namespace dalang {

/// A comparison, of members where both operands are written as rows.
ExprPtr make_comparison(const std::string& comparison, const ExprPtr& left, const ExprPtr& right);
/// The same for `in`, whose arguments are the operand and then the list.
ExprPtr make_membership(Exprs args);

}  // namespace dalang
