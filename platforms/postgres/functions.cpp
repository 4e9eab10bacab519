// The scalar functions that the server computes exactly as DuckDB does. Case mapping is absent: it follows the locale.
#include <fmt/format.h>

#include <set>

#include "dialect.h"
#include "rules.h"

namespace dalang::postgres {
namespace {

constexpr TypeSet kDate{TypeId::Date};
constexpr TypeSet kLocal{TypeId::Date, TypeId::Timestamp};
constexpr TypeSet kZoned{TypeId::TimestampTz};
constexpr TypeSet kInterval{TypeId::Interval};
constexpr TypeSet kDays{TypeId::Int32};

/// A numeric has no limit of its own, and checking one costs as much as the arithmetic.
std::function<Sql(const CallSite&)> checked(std::string form) {
  return [form = std::move(form)](const CallSite& call) -> Sql {
    if (!call.can_raise || call.type.id() != TypeId::Decimal) return form;
    return fmt::format("{}::numeric({},{})", form, call.type.width(), call.type.scale());
  };
}

/// Dividing by zero gives NULL.
std::string divisor(const CallSite& call) {
  const auto* constant = call.args[1]->constant<Int128>();
  return constant != nullptr && *constant != 0 ? "{1}" : "nullif({1}, 0)";
}

Sql integer_quotient(const CallSite& call) { return "({0}::{type} / " + divisor(call) + ")"; }

/// The least integer's remainder by -1 is an overflow. The server raises that only for the quotient.
Sql integer_remainder(const CallSite& call) {
  return call.can_raise ? "({0} - " + *integer_quotient(call) + " * {1})" : "({0} % " + divisor(call) + ")";
}

/// Dividing by zero gives an infinity or NaN. atan2 tells the sign of the zero.
Sql float_quotient(const CallSite& call) {
  const auto* constant = call.args[1]->constant<double>();
  if (constant != nullptr && *constant != 0) return "({0} / {1})";
  return "coalesce({0} / nullif({1}, 0::{type}), {0} * 'Infinity'::float8 * atan2({1}, -1))::{type}";
}

/// LIKE where the text is a constant without wildcards, since the server can estimate and index that.
std::function<Sql(const CallSite&)> search(std::string pattern, std::string otherwise) {
  return [pattern = std::move(pattern), otherwise = std::move(otherwise)](const CallSite& call) -> Sql {
    const auto* text = call.args[1]->constant<std::string>();
    if (text == nullptr || text->find_first_of("%_") != std::string::npos) return otherwise;
    return "({0} LIKE (" + pattern + ") ESCAPE '')";
  };
}

Sql truncated_instant(const CallSite& call) {
  // The server's decades and centuries start in other years.
  static const std::set<std::string> kUnits{"year", "quarter", "month", "week", "day", "hour", "minute", "second"};
  const auto* unit = call.args[0]->constant<std::string>();
  if (unit == nullptr || !kUnits.contains(*unit)) return std::nullopt;
  return "date_trunc({0}, {1}::timestamp)::{type}";
}

/// Without a second argument, DuckDB trims every kind of space in Unicode.
std::string trim_spaces(std::string_view function) {
  return std::string(function) + R"(({0}, E' \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008)"
                                 R"(\u2009\u200a\u202f\u205f\u3000'))";
}

Rules exact_arithmetic() {
  return {
      {"+", {kIntegers, kIntegers}, "({0}::{type} + {1})"},
      {"-", {kIntegers, kIntegers}, "({0}::{type} - {1})"},
      {"*", {kIntegers, kIntegers}, "({0}::{type} * {1})"},
      {"//", {kIntegers, kIntegers}, integer_quotient},
      {"%", {kIntegers, kIntegers}, integer_remainder},
      {"+", {kNumerics, kNumerics}, checked("({0} + {1})")},
      {"-", {kNumerics, kNumerics}, checked("({0} - {1})")},
      {"*", {kNumerics, kNumerics}, checked("({0} * {1})")},
      {"%", {kNumerics, kNumerics}, "mod({0}, nullif({1}, 0))"},
      {"negate", {kIntegers | kNumerics | kFloats}, "(- {0}::{type})"},
      {"abs", {kIntegers | kNumerics | kFloats}, "abs({0}::{type})"},
      {"floor", {kDecimal | kFloats}, "floor({0})::{type}"},
      {"ceil", {kDecimal | kFloats}, "ceil({0})::{type}"},
      {"trunc", {kDecimal | kFloats}, "trunc({0})::{type}"},
      {"round", {kDecimal}, "round({0})"},
      {"round", {kDecimal, kIntegers}, with_counts("round({0}, {1}::int4)", {{1, 0}})},
      {"greatest", {kSortable}, "greatest({*})", true},
      {"least", {kSortable}, "least({*})", true},
  };
}

Rules float_arithmetic() {
  return {
      {"+", {kFloats, kFloats}, "({0} + {1})"},
      {"-", {kFloats, kFloats}, "({0} - {1})"},
      {"*", {kFloats, kFloats}, "({0} * {1})"},
      {"/", {kFloats, kFloats}, float_quotient},
  };
}

Rules text_functions() {
  return {
      {"like", {kText, kText}, "({0} LIKE {1} ESCAPE '')"},
      {"starts_with", {kText, kText}, search("{1} || '%'", "starts_with({0}, {1})")},
      {"ends_with", {kText, kText}, search("'%' || {1}", "(right({0}, length({1})) = {1})")},
      {"contains", {kText, kText}, search("'%' || {1} || '%'", "(strpos({0}, {1}) > 0)")},
      {"instr", {kText, kText}, "strpos({0}, {1})"},
      {"length", {kText}, "length({0})"},
      {"strlen", {kText}, "octet_length({0})"},
      {"substring", {kText, kIntegers}, with_counts("substr({0}, {1}::int4)", {{1, 1}})},
      {"substring", {kText, kIntegers, kIntegers}, with_counts("substr({0}, {1}::int4, {2}::int4)", {{1, 1}, {2, 0}})},
      {"left", {kText, kIntegers}, with_counts("left({0}, {1}::int4)", {{1, -kMostCount}})},
      {"right", {kText, kIntegers}, with_counts("right({0}, {1}::int4)", {{1, -kMostCount}})},
      {"trim", {kText}, trim_spaces("btrim")},
      {"ltrim", {kText}, trim_spaces("ltrim")},
      {"rtrim", {kText}, trim_spaces("rtrim")},
      {"trim", {kText, kText}, "btrim({0}, {1})"},
      {"ltrim", {kText, kText}, "ltrim({0}, {1})"},
      {"rtrim", {kText, kText}, "rtrim({0}, {1})"},
      {"replace", {kText, kText, kText}, "replace({0}, {1}, {2})"},
      {"||", {kText, kText}, "({0} || {1})"},
      {"concat", {kText}, "concat({*})", true},
      {"greatest", {kText}, "(greatest({<*}) COLLATE \"default\")", true},
      {"least", {kText}, "(least({<*}) COLLATE \"default\")", true},
  };
}

/// On an instant with a zone, DuckDB adds the months last and the server adds them first.
std::function<Sql(const CallSite&)> zoned_shift(std::string form) {
  return [form = std::move(form)](const CallSite& call) -> Sql {
    const auto* step = call.args[1]->constant<Interval>();
    if (step == nullptr || (step->months != 0 && (step->days != 0 || step->micros != 0))) return std::nullopt;
    return form;
  };
}

Rules zoned_functions() {
  return {
      {"+", {kZoned, kInterval}, zoned_shift("({0} + {1})")},
      {"-", {kZoned, kInterval}, zoned_shift("({0} - {1})")},
      // Here DuckDB gives the year within its era.
      {"year", {kZoned}, "(CASE WHEN isfinite({0}) THEN abs(date_part('year', {0})::int4) END)"},
  };
}

Rules date_functions(TypeSet instants) {
  const TypeSet clocks = instants | TypeSet{TypeId::Time};
  return {
      {"+", {kDate, kDays}, "({0} + {1})"},
      {"+", {kDays, kDate}, "({1} + {0})"},
      {"-", {kDate, kDays}, "({0} - {1})"},
      {"-", {kDate, kDate}, "({0} - {1})"},
      {"+", {kLocal, kInterval}, "({0} + {1})"},
      {"+", {kInterval, kLocal}, "({1} + {0})"},
      {"-", {kLocal, kInterval}, "({0} - {1})"},
      // The server has no year 0, and its infinite dates have infinite years.
      {"year",
       {kLocal},
       "(CASE WHEN isfinite({0}) THEN date_part('year', {0})::int4 + ({0} < '0001-01-01')::int4 END)"},
      {"quarter", {instants}, "date_part('quarter', {0})::int4"},
      {"month", {instants}, "date_part('month', {0})::int4"},
      {"day", {instants}, "date_part('day', {0})::int4"},
      {"dayofweek", {instants}, "date_part('dow', {0})::int4"},
      {"dayofyear", {instants}, "date_part('doy', {0})::int4"},
      {"isodow", {instants}, "date_part('isodow', {0})::int4"},
      {"week", {instants}, "date_part('week', {0})::int4"},
      {"hour", {clocks}, "date_part('hour', {0})::int4"},
      {"minute", {clocks}, "date_part('minute', {0})::int4"},
      {"second", {clocks}, "floor(date_part('second', {0}))::int4"},
      {"date_trunc", {kText, instants}, truncated_instant},
  };
}

}  // namespace

Rules function_rules(const Source& source, const Server& server) {
  Rules rules = exact_arithmetic();
  if (source.allows(feature::kFloatArithmetic)) add(rules, float_arithmetic());
  // In another encoding, the server may count other things than code points.
  if (server.is_utf8) add(rules, text_functions());
  if (source.allows(feature::kDateArithmetic)) {
    add(rules, date_functions(source.in_utc ? kLocal | kZoned : kLocal));
    if (source.in_utc) add(rules, zoned_functions());
  }
  return rules;
}

}  // namespace dalang::postgres
