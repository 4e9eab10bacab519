#include "sql/lower_limit.h"

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"

namespace dalang {
namespace {

/// Null if the query leaves it out.
ExprPtr read_bound(const Json& bound, const Positions& input) {
  const std::string_view type = text_of(bound, "type");
  if (type == "UNSET") return nullptr;
  if (type == "CONSTANT_VALUE") return make_integer(bound.at("constant_integer").get<int64_t>());
  if (type != "EXPRESSION_VALUE") throw NotLowered("a LIMIT that is a percentage");
  const ExprPtr rows = make_cast(lower_expression(bound.at("expression"), input), TypeId::Int64);
  if (is_volatile(*rows)) throw NotLowered("a volatile LIMIT");
  return make_call(
      "case", rows->type,
      {make_test("<", {rows, make_integer(0)}), make_failure("LIMIT and OFFSET cannot be negative", rows->type), rows});
}

/// Numbers the rows from 1, in their order. That is kept as the order of the numbers.
NodePtr numbered(NodePtr rows, const Column& number) {
  const auto is_loop = [](const NodePtr& node) { return node->is<Loop>(); };
  if (std::ranges::any_of(post_order(rows), is_loop)) throw NotLowered("a computed LIMIT that may end a recursion");
  WindowCall call{.call = {number, "row_number"}};
  if (const auto* sort = rows->as<Sort>()) {
    call.order = sort->keys;
    rows = rows->inputs[0];
  } else if (is_ordered(*rows)) {
    throw NotLowered("a computed LIMIT on the order of a subquery");
  }
  return make_node(Window{{std::move(call)}}, {rows});
}

}  // namespace

Lowered lower_limit(const Json& json, Lowered input, ColumnFactory& columns) {
  const ExprPtr count = read_bound(json.at("limit_val"), input.positions);
  ExprPtr offset = read_bound(json.at("offset_val"), input.positions);
  if (!offset) offset = make_integer(0);
  if (offset->constant<Int128>() != nullptr && (!count || count->constant<Int128>() != nullptr)) {
    Limit limit{.offset = static_cast<int64_t>(*offset->constant<Int128>())};
    if (count) limit.count = static_cast<int64_t>(*count->constant<Int128>());
    return {make_node(limit, {input.node}), input.positions};
  }

  // A NULL is as good as no bound.
  const Column number = columns.make("row_number", TypeId::Int64);
  const ExprPtr place = make_call("-", TypeId::Int64,
                                  {make_ref(number), make_call("coalesce", TypeId::Int64, {offset, make_integer(0)})});
  Exprs tests = {make_test(">", {place, make_integer(0)})};
  if (count) tests.push_back(make_test("<=", {place, make_call("coalesce", TypeId::Int64, {count, place})}));
  const bool sorted = input.node->is<Sort>();
  input.node = make_filter(std::move(tests), numbered(input.node, number));
  if (sorted) input.node = make_node(Sort{{{make_ref(number)}}}, {input.node});
  return input;
}

}  // namespace dalang
