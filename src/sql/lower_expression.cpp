#include "sql/lower_expression.h"

#include "dalang/plan/effects.h"
#include "sql/lower_functions.h"
#include "sql/lower_rows.h"

namespace dalang {
namespace {

using NameMap = std::map<std::string, std::string, std::less<>>;

const NameMap kComparisons = {
    {"COMPARE_EQUAL", "="},
    {"COMPARE_NOTEQUAL", "<>"},
    {"COMPARE_LESSTHAN", "<"},
    {"COMPARE_LESSTHANOREQUALTO", "<="},
    {"COMPARE_GREATERTHAN", ">"},
    {"COMPARE_GREATERTHANOREQUALTO", ">="},
    {"COMPARE_DISTINCT_FROM", "is_distinct"},
    {"COMPARE_NOT_DISTINCT_FROM", "is_not_distinct"},
};

const NameMap kOperators = {
    {"CONJUNCTION_AND", "and"},
    {"CONJUNCTION_OR", "or"},
    {"OPERATOR_NOT", "not"},
    {"OPERATOR_IS_NULL", "is_null"},
    {"OPERATOR_IS_NOT_NULL", "is_not_null"},
    {"OPERATOR_COALESCE", "coalesce"},
    {"OPERATOR_TRY", "try"},
};

const NameMap kWindowFunctions = {
    {"WINDOW_ROW_NUMBER", "row_number"},
    {"WINDOW_RANK", "rank"},
    {"WINDOW_RANK_DENSE", "dense_rank"},
    {"WINDOW_PERCENT_RANK", "percent_rank"},
    {"WINDOW_CUME_DIST", "cume_dist"},
    {"WINDOW_NTILE", "ntile"},
    {"WINDOW_LAG", "lag"},
    {"WINDOW_LEAD", "lead"},
    {"WINDOW_FIRST_VALUE", "first_value"},
    {"WINDOW_LAST_VALUE", "last_value"},
    {"WINDOW_NTH_VALUE", "nth_value"},
    {"WINDOW_FILL", "fill"},
};

const std::string& look_up(const NameMap& names, std::string_view key) {
  const auto found = names.find(key);
  if (found == names.end()) throw NotLowered("the expression " + std::string(key));
  return found->second;
}

Int128 lower_integer(const Json& json) {
  if (json.is_boolean()) return json.get<bool>() ? 1 : 0;
  if (json.is_number_unsigned()) return json.get<uint64_t>();
  if (json.is_number_integer()) return json.get<int64_t>();
  return static_cast<Int128>(static_cast<UInt128>(json.at("upper").get<int64_t>()) << 64 |
                             json.at("lower").get<uint64_t>());
}

ExprPtr lower_case(const Json& json, const Positions& input) {
  const Type type = lower_type(json.at("return_type"));
  Exprs args;
  for (const auto& check : json.at("case_checks")) {
    args.push_back(lower_expression(check.at("when_expr"), input));
    args.push_back(make_cast(lower_expression(check.at("then_expr"), input), type));
  }
  args.push_back(make_cast(lower_expression(json.at("else_expr"), input), type));
  return make_call("case", type, std::move(args));
}

/// DuckDB splits BETWEEN into comparisons itself, unless the operand is volatile or was a subquery.
ExprPtr lower_between(const Json& json, const Positions& input) {
  const ExprPtr operand = lower_expression(json.at("input"), input);
  if (is_volatile(*operand)) throw NotLowered("a volatile function before BETWEEN");
  return make_and(
      {make_comparison(json.at("lower_inclusive") ? ">=" : ">", operand, lower_expression(json.at("lower"), input)),
       make_comparison(json.at("upper_inclusive") ? "<=" : "<", operand, lower_expression(json.at("upper"), input))});
}

ExprPtr lower_optional(const Json& json, const char* member, const Positions& input) {
  const auto found = json.find(member);
  return found == json.end() || found->is_null() ? nullptr : lower_expression(*found, input);
}

FrameBound lower_bound(const Json& json, const std::string& edge, const Positions& input, WindowCall& window) {
  const std::string_view kind = text_of(json, edge.c_str());
  if (kind.starts_with("UNBOUNDED")) return {};
  window.frame.unit = kind.ends_with("_ROWS")    ? Frame::Unit::Rows
                      : kind.ends_with("_RANGE") ? Frame::Unit::Range
                                                 : Frame::Unit::Groups;
  if (kind.starts_with("CURRENT_ROW")) return {FrameBound::Kind::CurrentRow, nullptr};
  ExprPtr offset = lower_optional(json, (edge + "_expr").c_str(), input);
  if (window.frame.unit == Frame::Unit::Range) {
    // The bound arrives as `key - offset` or `key + offset`.
    while (offset->as<Cast>() != nullptr) offset = offset->args[0];
    if (offset->args.size() != 2 || !(offset->calls("+") || offset->calls("-"))) throw NotLowered("this RANGE frame");
    offset = offset->args[1];
  }
  return {kind.starts_with("EXPR_PRECEDING") ? FrameBound::Kind::Preceding : FrameBound::Kind::Following, offset};
}

}  // namespace

Type lower_type(const Json& json) {
  const std::string id(text_of(json, "id"));
  const Json& info = json.at("type_info");
  if (!info.is_null() && text_of(info, "alias") == "JSON") return TypeId::Json;
  // Where DuckDB compares text by a collation, the plan calls a function on it. Within nested values it does not.
  if (id == "VARCHAR") return TypeId::Text;
  if (has_collation(info)) throw NotLowered("a collation in a list, a struct or a map");
  if (id == "DECIMAL") return Type::decimal(info.at("width"), info.value("scale", 0));
  if (id == "LIST") return Type::list(lower_type(info.at("child_type")));
  if (id == "ARRAY") return Type::array(lower_type(info.at("child_type")), info.at("size"));
  if (id == "ENUM") return Type::enumeration(info.at("values").get<std::vector<std::string>>());
  if (id == "MAP") {
    const Type entry = lower_type(info.at("child_type"));
    return Type::map(entry.children()[0], entry.children()[1]);
  }
  if (id == "STRUCT") {
    std::vector<std::string> names;
    std::vector<Type> members;
    for (const auto& member : info.at("child_types")) {
      names.emplace_back(text_of(member, "first"));
      members.push_back(lower_type(member.at("second")));
    }
    return Type::structure(std::move(names), std::move(members));
  }
  if (!info.is_null()) throw NotLowered("the type " + id);
  return id == "\"NULL\"" ? TypeId::Null : type_from_name(id);
}

ExprPtr lower_constant(const Json& json) {
  const Type type = lower_type(json.at("type"));
  if (json.at("is_null").get<bool>()) return make_literal({}, type);
  const Json& value = json.at("value");
  if (type.id() == TypeId::List || type.id() == TypeId::Struct) {
    Exprs members;
    for (const auto& member : value.at("children")) members.push_back(lower_constant(member));
    return type.id() == TypeId::List ? make_list(std::move(members), type)
                                     : make_call(type.names().at(0).empty() ? "row" : "struct_pack", type, members);
  }
  if (type.is_floating()) {
    return make_literal(value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>(), type);
  }
  if (type == TypeId::Text || type == TypeId::Json) return make_literal(value.get<std::string>(), type);
  if (type == TypeId::Interval) {
    return make_literal(Interval{value.at("months"), value.at("days"), value.at("micros")}, type);
  }
  if (type == TypeId::Blob) return make_cast(make_literal(value.get<std::string>(), TypeId::Text), type);
  const bool counted = type.is_exact_number() || type == TypeId::Boolean || type == TypeId::Date ||
                       type == TypeId::Time || type == TypeId::Timestamp || type == TypeId::TimestampTz;
  if (!counted) throw NotLowered("a constant of type " + type.sql());
  return make_literal(lower_integer(value), type);
}

ExprPtr make_list(Exprs elements, const Type& type) {
  const Type& element = type.children().at(0);
  // Without elements, only a cast tells the type.
  if (elements.empty()) return make_cast(make_call("list_value", Type::list(TypeId::Null), {}), type);
  for (auto& each : elements) each = make_cast(each, element);
  return make_call("list_value", type, std::move(elements));
}

bool has_collation(const Json& json) {
  bool found = false;
  for_each_object(json, [&](const Json& object) { found |= !text_of(object, "collation").empty(); });
  return found;
}

std::string lower_comparison(std::string_view kind) { return look_up(kComparisons, kind); }

ExprPtr lower_expression(const Json& json, const Positions& input) {
  const std::string_view group = text_of(json, "expression_class");
  const std::string_view kind = text_of(json, "type");
  if (group == "BOUND_REF") {
    const ExprPtr& column = input.at(json.at("index").get<size_t>());
    if (!column) throw NotLowered("a row id");
    return column;
  }
  if (group == "BOUND_CONSTANT") return lower_constant(json.at("value"));
  if (group == "BOUND_CAST") {
    return make_cast(lower_expression(json.at("child"), input), lower_type(json.at("return_type")),
                     json.at("try_cast"));
  }
  if (group == "BOUND_COMPARISON") {
    return make_comparison(lower_comparison(kind), lower_expression(json.at("left"), input),
                           lower_expression(json.at("right"), input));
  }
  if (group == "BOUND_FUNCTION") return lower_function(json, input);
  if (group == "BOUND_BETWEEN") return lower_between(json, input);
  if (group == "BOUND_CASE") return lower_case(json, input);
  if (group != "BOUND_CONJUNCTION" && group != "BOUND_OPERATOR") {
    throw NotLowered("the expression " + std::string(group));
  }
  Exprs args = lower_expressions(json.at("children"), input);
  if (kind == "COMPARE_NOT_IN") return make_test("not", {make_membership(std::move(args))});
  if (kind == "COMPARE_IN") return make_membership(std::move(args));
  const Type type = group == "BOUND_OPERATOR" ? lower_type(json.at("return_type")) : TypeId::Boolean;
  return make_call(look_up(kOperators, kind), type, std::move(args));
}

Exprs lower_expressions(const Json& list, const Positions& input) {
  Exprs exprs;
  for (const auto& json : list) exprs.push_back(lower_expression(json, input));
  return exprs;
}

std::vector<SortKey> lower_sort_keys(const Json& orders, const Positions& input) {
  std::vector<SortKey> keys;
  for (const auto& order : orders) {
    keys.push_back({lower_expression(order.at("expression"), input), text_of(order, "type").starts_with("DESC"),
                    text_of(order, "null_order").ends_with("FIRST")});
  }
  return keys;
}

AggregateCall lower_aggregate(const Json& json, const Positions& input) {
  AggregateCall call{.function = canonical_name(json), .args = lower_arguments(json, input)};
  call.column = {0, lower_type(json.at("return_type")), call.function};
  call.distinct = text_of(json, "aggregate_type") == "DISTINCT";
  call.filter = lower_optional(json, "filter", input);
  if (const auto order = json.find("order_bys"); order != json.end() && !order->is_null()) {
    call.order = lower_sort_keys(order->at("orders"), input);
  }
  return call;
}

WindowCall lower_window(const Json& json, const Positions& input) {
  WindowCall window;
  AggregateCall& call = window.call;
  if (const std::string_view kind = text_of(json, "type"); kind == "WINDOW_AGGREGATE") {
    call = lower_aggregate(json, input);
  } else {
    call.function = look_up(kWindowFunctions, kind);
    call.column = {0, lower_type(json.at("return_type")), call.function};
    call.args = lower_expressions(json.at("children"), input);
    for (const char* member : {"offset_expr", "default_expr"}) {
      if (auto arg = lower_optional(json, member, input)) call.args.push_back(std::move(arg));
    }
  }
  call.distinct = json.at("distinct");
  call.filter = lower_optional(json, "filters", input);
  call.order = lower_sort_keys(json.at("arg_orders"), input);
  window.ignore_nulls = json.at("ignore_nulls");
  window.partition = lower_expressions(json.at("partitions"), input);
  window.order = lower_sort_keys(json.at("orders"), input);
  window.frame.start = lower_bound(json, "start", input, window);
  window.frame.end = lower_bound(json, "end", input, window);
  const std::string_view exclude = text_of(json, "exclude_clause");
  window.frame.exclude = exclude == "NO_OTHER"      ? Frame::Exclude::Nothing
                         : exclude == "CURRENT_ROW" ? Frame::Exclude::CurrentRow
                         : exclude == "GROUP"       ? Frame::Exclude::Group
                                                    : Frame::Exclude::Ties;
  return window;
}

}  // namespace dalang
