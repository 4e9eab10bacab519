// The functions of numbers. Powers, logarithms and trigonometry are absent: Java's differ from the C library's in the
// last digit.
#include <fmt/format.h>

#include <algorithm>

#include <numbers>

#include "dalang/plan/decimal_division.h"
#include "rules.h"

namespace dalang::spark {
namespace {

constexpr auto kInfinity = "CAST('Infinity' AS DOUBLE)";

/// `attempt` is NULL where Spark overflows, and DuckDB may have one more digit.
Sql unless_too_wide(const std::string& attempt, const std::string& is_null, const DialectOptions& options) {
  const Sql otherwise = decline_if(options, feature::kWideNumbers, "NOT (" + is_null + ")", "NULL");
  return otherwise ? Sql(fmt::format("CAST(coalesce({}, {}) AS {{type}})", attempt, *otherwise)) : std::nullopt;
}

RuleForm huge(const std::string& function, const DialectOptions& options) {
  return [function, &options](const CallSite&) {
    return unless_too_wide(function + "({0}, {1})", any_null({"{0}", "{1}"}), options);
  };
}

RuleForm in_unsigned(const std::string& symbol) {
  return [symbol](const CallSite& call) -> Sql {
    const std::string left = call.type == TypeId::UInt64 ? "{0}" : "CAST({0} AS BIGINT)";
    return in_range("(" + left + " " + symbol + " {1})", call.type);
  };
}

/// Dividing by zero gives NULL.
std::string divisor(const CallSite& call) {
  const auto* constant = call.args[1]->constant<Int128>();
  return constant != nullptr && *constant != 0 ? "{1}" : "IF({1} = 0, NULL, {1})";
}

Sql integer_quotient(const CallSite& call) { return "CAST({0} div " + divisor(call) + " AS {type})"; }

/// Spark's `div` gives 64 bits.
RuleForm wide_quotient(const DialectOptions& options) {
  return [&options](const CallSite& call) {
    return decline_if(options, feature::kWideNumbers, "abs({0}) > 9223372036854775807BD", *integer_quotient(call));
  };
}

/// The least integer's remainder by -1 is an overflow.
Sql exact_remainder(const CallSite& call) {
  std::string form = "CAST({0} % " + divisor(call) + " AS {type})";
  if (!call.can_raise || !kIntegers.contains(call.type)) return form;
  return fail_if(fmt::format("{{1}} = -1 AND {{0}} = {}L", range_of(call.type).min), "overflow in a remainder", form);
}

/// A count beyond the type's width gives 0.
Sql shifted_right(const CallSite& call) {
  return fmt::format(
      "CAST(IF({{1}} < 0 OR {{1}} >= {}, {{0}} * 0, shiftright(CAST({{0}} AS BIGINT), CAST({{1}} AS INT))) AS "
      "{{type}})",
      call.type.fixed_bytes() * 8);
}

Sql shifted_left(const CallSite& call) {
  const std::string count = "CAST({1} AS INT)";
  const std::string misfit = fmt::format("{{0}} < 0 OR {{1}} < 0 OR {{0}} > IF({{1}} < 63, shiftright({}L, {}), 0)",
                                         range_of(call.type).max, count);
  return unless_null({"{0}", "{1}"},
                     fail_if(misfit, "overflow: a shift is negative or out of range",
                             "CAST(IF({0} = 0, 0, shiftleft(CAST({0} AS BIGINT), " + count + ")) AS {type})"));
}

/// Spark fails on a divisor of zero. The quotient of two floats is the same when it is rounded from a double's.
RuleForm float_division(std::string symbol, std::string by_zero) {
  return [symbol = std::move(symbol), by_zero = std::move(by_zero)](const CallSite& call) -> Sql {
    const auto* constant = call.args[1]->constant<double>();
    std::string form = "({0} " + symbol + " {1})";
    if (constant == nullptr || *constant == 0) form = "IF({1} = 0, " + by_zero + ", " + form + ")";
    return call.type == TypeId::Double ? form : "CAST(" + form + " AS FLOAT)";
  };
}

// Spark's own floor() and ceil() give integers. These keep the sign of a zero.
std::string floor_of(const std::string& x) { return fmt::format("IF(rint({0}) > {0}, rint({0}) - 1D, rint({0}))", x); }
std::string ceiling_of(const std::string& x) { return "(- " + floor_of("(- " + x + ")") + ")"; }
std::string truncated_double(const std::string& x) {
  return fmt::format("(signum({}) * {})", x, floor_of("abs(" + x + ")"));
}

std::string in_doubles(std::string (*form)(const std::string&)) {
  return "CAST(" + form("CAST({0} AS DOUBLE)") + " AS {type})";
}

/// DuckDB scales by a power of ten, drops the fraction and scales back, all in doubles.
RuleForm float_places(std::string (*whole)(const std::string&)) {
  return [whole](const CallSite& call) -> Sql {
    const auto places = count_in(call, 1, -kExactPowers);
    if (!places || *places > kExactPowers) return std::nullopt;
    const std::string unit = fmt::format("1e{}D", std::abs(*places));
    const std::string scaled = fmt::format("({{0}} {} {})", *places < 0 ? '/' : '*', unit);
    return fmt::format("CAST(IF(abs({}) >= {}, {}, {} {} {}) AS {{type}})", scaled, kInfinity,
                       *places < 0 && call.function == "round" ? "0D" : "{0}", whole(scaled), *places < 0 ? '*' : '/',
                       unit);
  };
}

std::string exact_to_places(const std::string& function, const std::string& operand, int places) {
  if (function == "round") return fmt::format("round({}, {})", operand, places);
  return fmt::format("IF({0} < 0, ceil({0}, {1}), floor({0}, {1}))", operand, places);
}

/// DuckDB does not notice when rounding an integer to tens and above overflows it.
RuleForm exact_places(const DialectOptions& options) {
  return [&options](const CallSite& call) -> Sql {
    const auto places = count_in(call, 1, -kInt64Digits);
    if (!places) return std::nullopt;
    const Type& type = call.args[0]->type;
    if (*places >= type.scale()) return "CAST({0} AS {type})";
    if (type.id() == TypeId::Decimal) {
      // With all of a decimal's digits gone, DuckDB gives 0, even for NULL.
      if (*places < 0 && -*places >= type.width() - type.scale()) return std::nullopt;
      return cast_as(exact_to_places(call.function, "{0}", *places), call.type);
    }
    const std::string rounded = exact_to_places(call.function, "CAST({0} AS DECIMAL(20,0))", *places);
    return decline_if(options, feature::kRareArguments, fmt::format("abs({}) > {}L", rounded, range_of(call.type).max),
                      cast_as(rounded, call.type));
  };
}

/// When a quotient that was cut towards zero moves away from it. `v.r` is the remainder, and `v.d` the divisor.
std::string moves_away(Rounding rounding, const std::string& quotient) {
  const std::string rest = "abs(v.d) - abs(v.r)";
  switch (rounding) {
    case Rounding::HalfUp:
      return "abs(v.r) >= " + rest;
    case Rounding::HalfEven:
      return fmt::format("abs(v.r) > {0} OR (abs(v.r) = {0} AND {1} % 2 <> 0)", rest, quotient);
    case Rounding::Up:
      return "v.r <> 0";
    case Rounding::Floor:
      return "signum(v.r) * signum(v.d) < 0";
    case Rounding::Ceiling:
      return "signum(v.r) * signum(v.d) > 0";
    case Rounding::Down:
      break;
  }
  return "FALSE";
}

/// Spark's `/` rounds at a scale of its own. So both sides become whole numbers, and the remainder decides.
RuleForm decimal_quotient(const DialectOptions& options) {
  return [&options](const CallSite& call) -> Sql {
    const auto* name = call.args[3]->constant<std::string>();
    const auto rounding = name != nullptr ? rounding_from_name(*name) : std::nullopt;
    const int scale = call.type.scale();
    const int shift = std::max({call.args[0]->type.scale() - scale, call.args[1]->type.scale(), 0});
    if (!rounding || shift + scale > kInt64Digits) return std::nullopt;
    const auto whole = [](const char* operand, int digits) {
      return fmt::format("TRY_CAST(try_multiply({}, {}BD) AS DECIMAL(38,0))", operand, power_of_ten(digits));
    };
    const std::string sides =
        fmt::format("named_struct('n', {}, 'd', {})", whole("{0}", shift + scale), whole("{1}", shift));
    const std::string cut = "CAST(try_divide(v.n - v.r, v.d) AS DECIMAL(21,0))";
    const std::string units =
        fmt::format("({} + IF({}, CAST(signum(v.r) * signum(v.d) AS INT), 0))", cut, moves_away(*rounding, cut));
    const std::string quotient = let(let(sides, "named_struct('n', v.n, 'd', v.d, 'r', try_mod(v.n, v.d))"),
                                     fmt::format("{} * {}BD", units, decimal_text(1, scale)));
    const Sql form = unless_too_wide(quotient, any_null({"{0}", "{1}"}), options);
    if (!form) return std::nullopt;
    return fail_if("{1} = 0 AND {0} IS NOT NULL",
                   "division by zero in decimal_div. To get NULL, write the divisor as nullif(divisor, 0)", *form);
  };
}

/// Spark's needs two arguments. Of FLOATs, DuckDB's turns -0 into 0.
Sql extreme(const CallSite& call) {
  const std::string form = call.args.size() == 1 ? "{0}" : call.function + "({*})";
  return call.type == TypeId::Float ? "(" + form + " + 0F)" : form;
}

Rules exact_arithmetic(const DialectOptions& options) {
  const TypeSet bits = kIntegers | kShortUnsigned;
  const TypeSet wide = kHuge | TypeSet{TypeId::UInt64};
  Rules rules = {
      {"+", {kHuge, kHuge}, huge("try_add", options)},
      {"-", {kHuge, kHuge}, huge("try_subtract", options)},
      {"*", {kHuge, kHuge}, huge("try_multiply", options)},
      {"//", {bits, bits}, integer_quotient},
      {"//", {wide, wide}, wide_quotient(options)},
      {"%", {kWhole | kDecimal, kWhole | kDecimal}, exact_remainder},
      {"&", {bits, bits}, "({0} & {1})"},
      {"|", {bits, bits}, "({0} | {1})"},
      {"xor", {bits, bits}, "({0} ^ {1})"},
      {"~", {kIntegers}, "(~ {0})"},
      {">>", {bits, bits}, shifted_right},
      {"<<", {kIntegers, kIntegers}, shifted_left},
      {"negate", {kIntegers | kHuge | kDecimal | kFloats}, "(- {0})"},
      {"abs", {kWhole | kDecimal | kFloats}, "abs({0})"},
      {"sign", {kWhole | kFloats}, "CAST(nanvl(signum({0}), 0D) AS TINYINT)"},
      {"floor", {kDecimal}, "CAST(floor({0}) AS {type})"},
      {"ceil", {kDecimal}, "CAST(ceil({0}) AS {type})"},
      {"trunc", {kDecimal}, "CAST(" + exact_to_places("trunc", "{0}", 0) + " AS {type})"},
      {"round", {kDecimal}, "CAST(round({0}) AS {type})"},
      {"trunc", {kWhole}, "{0}"},
      {"round", {kWhole}, "{0}"},
      {"trunc", {kIntegers | kDecimal, kIntegers}, exact_places(options)},
      {"round", {kIntegers | kDecimal, kIntegers}, exact_places(options)},
      {"decimal_div", {kWhole | kDecimal, kWhole | kDecimal, kAny, kAny}, decimal_quotient(options)},
      {"greatest", {kSortable}, extreme, true},
      {"least", {kSortable}, extreme, true},
  };
  for (const std::string symbol : {"+", "-", "*"}) {
    add(rules, {{symbol, {kIntegers | kFloats, kIntegers | kFloats}, "({0} " + symbol + " {1})"},
                {symbol, {kDecimal, kDecimal}, "CAST({0} " + symbol + " {1} AS {type})"},
                {symbol, {kUnsigned, kUnsigned}, in_unsigned(symbol)}});
  }
  return rules;
}

Rules float_arithmetic() {
  return {
      // The power is an infinity with the sign of the zero.
      {"/", {kFloats, kFloats}, float_division("/", "{0} * pow({1}, -1D)")},
      {"//", {kFloats, kFloats}, float_division("/", "NULL")},
      {"%", {kFloats, kFloats}, float_division("%", "{0} * CAST('NaN' AS DOUBLE)")},
      {"floor", {kFloats}, in_doubles(floor_of)},
      {"ceil", {kFloats}, in_doubles(ceiling_of)},
      {"trunc", {kFloats}, in_doubles(truncated_double)},
      {"round", {kFloats}, in_doubles(rounded_double)},
      {"trunc", {kFloats, kIntegers}, float_places(truncated_double)},
      {"round", {kFloats, kIntegers}, float_places(rounded_double)},
      {"sqrt", {kDouble}, fail_if("{0} < 0D", "cannot take the square root of a negative number", "sqrt({0})")},
      // Spark's NaN equals itself and is above infinity. Its own isnan() is false for NULL.
      {"isnan", {kFloats}, fmt::format("(abs({{0}}) > {})", kInfinity)},
      {"isinf", {kFloats}, fmt::format("(abs({{0}}) = {})", kInfinity)},
      {"isfinite", {kFloats}, fmt::format("(abs({{0}}) < {})", kInfinity)},
      {"degrees", {kDouble}, "({0} * " + double_literal(180 / std::numbers::pi) + ")"},
      {"radians", {kDouble}, "({0} * " + double_literal(std::numbers::pi / 180) + ")"},
      {"random", {}, "rand()"},
  };
}

}  // namespace

Rules number_rules(const DialectOptions& options) {
  Rules rules = exact_arithmetic(options);
  add(rules, float_arithmetic());
  return rules;
}

}  // namespace dalang::spark
