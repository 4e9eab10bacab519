#include "dalang/sqlgen/duckdb_dialect.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/text.h"

namespace dalang {
namespace {

constexpr TypeSet kAny = TypeSet::any();

/// Decimal arithmetic widens each time that it is bound, so its result is cast back to the plan's type.
std::string typed(const CallSite& call, const std::string& form) {
  return call.type.id() == TypeId::Decimal ? "CAST(" + form + " AS {type})" : form;
}

/// Text for a form, in which a brace is special.
std::string escaped(const std::string& text) { return replace_all(text, "{", "{{}"); }

FunctionRule infix(const std::string& function, const std::string& symbol) {
  return {function, {kAny, kAny}, [symbol](const CallSite& call) { return typed(call, "({0} " + symbol + " {1})"); }};
}

Sql struct_pack(const CallSite& call) {
  std::vector<std::string> members;
  for (const auto& name : call.type.names()) {
    members.push_back(fmt::format("{} := {{{}}}", escaped(quote_name(name)), members.size()));
  }
  return "struct_pack(" + join(members, ", ") + ")";
}

/// Its arguments are the parameters, and then the body.
Sql lambda(const CallSite& call) {
  std::vector<std::string> parameters;
  while (parameters.size() + 1 < call.args.size()) parameters.push_back(fmt::format("{{{}}}", parameters.size()));
  return fmt::format("lambda {}: {{{}}}", join(parameters, ", "), parameters.size());
}

Sql lambda_parameter(const CallSite& call) { return fmt::format("dalang_p{}", *call.args[0]->constant<Int128>()); }

/// Where its statistics show only ASCII, DuckDB takes a shortcut that moves a range from outside the text into it.
/// A concatenation has no statistics.
Sql substring(const CallSite& call) {
  const bool forwards = std::all_of(call.args.begin() + 1, call.args.end(), [](const auto& arg) {
    return arg->template constant<Int128>() != nullptr && *arg->template constant<Int128>() >= 0;
  });
  return forwards ? "substring({*})" : "substring({0} || '', {1}, {2})";
}

std::string text_literal(const std::string& text) {
  // A zero byte would end the statement.
  if (text.find('\0') == std::string::npos) return quote_text(text);
  return "(" + replace_all(quote_text(text), std::string_view("\0", 1), "' || chr(0) || '") + ")";
}

/// Whether SQL can spell the type. It cannot spell that of a row without names, such as `(1, 'a')`.
bool has_spelling(const Type& type) {
  return !(type.id() == TypeId::Struct && type.names().at(0).empty()) &&
         std::ranges::all_of(type.children(), has_spelling);
}

/// An expression of the type, which is never evaluated.
std::string example_of(const Type& type) {
  if (has_spelling(type)) return "CAST(NULL AS " + type.sql() + ")";
  std::vector<std::string> parts;
  for (const auto& child : type.children()) parts.push_back(example_of(child));
  if (type.id() == TypeId::List) return "[" + parts[0] + "]";
  if (type.id() == TypeId::Map) return fmt::format("map([{}], [{}])", parts[0], parts[1]);
  if (type.id() == TypeId::Array) return "array_value(" + join(std::vector(type.array_size(), parts[0]), ", ") + ")";
  if (type.names()[0].empty()) return "row(" + join(parts, ", ") + ")";
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = quote_name(type.names()[i]) + " := " + parts[i];
  return "struct_pack(" + join(parts, ", ") + ")";
}

std::string cast_to(const std::string& operand, const Type& type) {
  return has_spelling(type) ? fmt::format("CAST({} AS {})", operand, type.sql())
                            : fmt::format("cast_to_type({}, {})", operand, example_of(type));
}

}  // namespace

DuckDbDialect::DuckDbDialect() {
  kind = "duckdb";
  features = {.semi_join_keyword = true,
              .any_comparisons = true,
              .row_in = true,
              .scalar_subqueries = true,
              .joins_as_subqueries = true,
              .grouping_sets = true,
              .intersect_all = true,
              .ordered_aggregates = true,
              .range_offsets = true,
              .duckdb_syntax = true};
  for (const char* symbol : {"+", "-", "*", "/", "//", "%", "||"}) functions.push_back(infix(symbol, symbol));
  functions.push_back(infix("like", "LIKE"));
  functions.push_back({"substring", {kAny, kAny, kAny}, substring});
  functions.push_back({"negate", {kAny}, "(- {0})"});
  functions.push_back({"try", {kAny}, "TRY({0})"});
  functions.push_back({"struct_pack", {kAny}, struct_pack, true});
  functions.push_back({"lambda", {kAny}, lambda, true});
  functions.push_back({"lambda_parameter", {kAny}, lambda_parameter});
  functions.push_back({"error", {kAny}, "CAST(error({0}) AS {type})"});
  aggregates.push_back({"count", {}, "count{[}*{]}"});
}

Sql DuckDbDialect::type_name(const Type& type) const { return type.sql(); }

Sql DuckDbDialect::literal(const Value& value, const Type& type) const {
  if (is_null(value)) return type == TypeId::Null ? "NULL" : cast_to("NULL", type);
  std::string text = value_text(value, type);
  if (type == TypeId::Boolean) return text;
  if (type == TypeId::Int32 && !text.starts_with('-')) return text;
  if (type == TypeId::Blob) return "from_hex('" + text + "')";
  if (const auto* interval = std::get_if<Interval>(&value)) {
    return fmt::format("(to_months({}) + to_days({}) + to_microseconds({}))", interval->months, interval->days,
                       interval->micros);
  }
  const bool is_date = type == TypeId::Date || type == TypeId::Timestamp || type == TypeId::TimestampTz;
  if (is_date && text.ends_with(" BC")) {
    text.resize(text.size() - 3);
    text.insert(std::min(text.find(' '), text.size()), " (BC)");
  }
  return text_literal(text) + "::" + (type == TypeId::TimestampTz ? "TIMESTAMPTZ" : type.sql());
}

Sql DuckDbDialect::cast(const Expr& cast, const std::string& operand) const {
  if (cast.as<Cast>()->null_on_failure) return "TRY_" + cast_to(operand, cast.type);
  // DuckDB moves the cast of a struct's member to where the struct is read, past every filter and CASE.
  const bool may_move = operand.find("_extract") != std::string::npos && step_can_raise(cast);
  return cast_to(may_move ? "COALESCE(" + operand + ", NULL)" : operand, cast.type);
}

bool DuckDbDialect::compares(const Type& /*type*/) const { return true; }

Sql DuckDbDialect::ordered(const std::string& operand, const Type& /*type*/) const { return operand; }

Sql DuckDbDialect::other_function(const CallSite& call, bool aggregate) const {
  // Quotes make operators and reserved words callable, but window functions are only known bare.
  const bool bare = aggregate && call.function.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos;
  const std::string name = bare ? call.function : escaped(quote_name(call.function));
  return typed(call, name + (aggregate ? "{[}{*}{]}" : "({*})"));
}

std::string DuckDbDialect::table(const SourceTable& table) const {
  return dynamic_cast<const DuckDbTable&>(table).from;
}

ColumnSql DuckDbDialect::column(const SourceTable& table, size_t field, const std::string& alias) const {
  return {alias + "." + quote_name(table.fields[field].name)};
}

std::string DuckDbDialect::output(const std::string& operand, const Type& type) const {
  return cast_to(operand, type.carrier());
}

std::string DuckDbDialect::input(const std::string& column, const Type& type) const {
  return type == type.carrier() ? column : cast_to(column, type);
}

Sql DuckDbDialect::into_form(const std::string& operand, const Type& /*type*/) const { return operand; }

Sql DuckDbDialect::out_of_form(const std::string& column, const Type& type) const {
  // A cast to the same type would keep a collation.
  return type == TypeId::Text ? "(" + cast_to(column, type) + " COLLATE \"C\")" : cast_to(column, type);
}

}  // namespace dalang
