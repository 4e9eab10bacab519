// Facts about a node's rows that hold on any data. "No" always means "not known".
#pragma once

#include "dalang/plan/plan.h"

namespace DALANG_API dalang {

/// Whether the rows are in an order that the query fixed, which must then be kept.
bool is_ordered(const Node& node);
bool has_exactly_one_row(const Node& node);
/// Whether no two rows agree on all of `key`. Unless `nulls_agree`, rows with a NULL in it do not count.
bool is_unique(const Node& node, const ColumnSet& key, bool nulls_agree);
/// Whether `expr`, over the node's columns, is never NULL.
bool is_never_null(const Node& node, const Expr& expr);

/// `condition` as a comparison of an expression over `left` with one over `right`, in that order, or null.
ExprPtr oriented_comparison(const ExprPtr& condition, const ColumnSet& left, const ColumnSet& right);
/// The equalities among a join's conditions, each with its left side first.
Exprs join_keys(const Node& join);
/// Whether each left row of a join has at most one match.
bool matches_at_most_once(const Node& join);

}  // namespace DALANG_API dalang
