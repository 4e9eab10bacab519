// Types and literals in a pinned plan. The readers throw what reading() takes.
#pragma once

#include "dalang/plan/expr.h"
#include "pin/document.h"

namespace dalang::pinning {

Json type_json(const Type& type);
Type read_type(const Json& json);

/// Its `type`, and its `value` as people write it. Where that would lose something, it has `bytes` or `units` instead.
Json literal_json(const Expr& literal);
ExprPtr read_literal(const Json& json);

}  // namespace dalang::pinning
