// Arithmetic and casts. An integer or a double that overflows fails the statement, and a decimal gives a warning.
#include <fmt/format.h>

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/text.h"
#include "rules.h"

namespace dalang::mysql {
namespace {

constexpr int kMostCount = 1'000'000'000;
/// So many digits always fit a double.
constexpr int kDoubleDigits = 15;
constexpr Int128 kExactDoubles = Int128{1} << 53;
/// Forms that repeat their operand multiply in size with each level of nesting.
constexpr size_t kLongestOperand = size_t{1} << 20;

/// A column may be unsigned, and then so would the result be.
std::string signed_argument(const CallSite& call, size_t index) {
  const Expr& arg = *call.args[index];
  const bool is_signed = arg.as<Literal>() != nullptr || arg.calls("+") || arg.calls("-") || arg.calls("*");
  const std::string operand = fmt::format("{{{}}}", index);
  return is_signed ? operand : "CAST(" + operand + " AS SIGNED)";
}

/// The server has only 64 bits. A value that overflows fewer overflows those too, once it is moved to their top.
std::string narrowed(const std::string& value, const Type& type) {
  if (type == TypeId::Int64) return value;
  return fmt::format("({0} * {1} DIV {1})", value, int64_t{1} << (64 - 8 * type.fixed_bytes()));
}

/// `form` has `{0}` and `{1}` for the arguments.
RuleForm on_integers(std::string form) {
  return [form = std::move(form)](const CallSite& call) -> Sql {
    std::string sql = form;
    for (size_t i = 0; i < call.args.size(); ++i) {
      sql = replace_all(sql, fmt::format("{{{}}}", i), signed_argument(call, i));
    }
    return call.can_raise ? narrowed(sql, call.type) : sql;
  };
}

/// MariaDB misses the overflow of 0 less the least integer.
Sql integer_difference(const CallSite& call) {
  const bool may_miss = call.can_raise && call.type == TypeId::Int64 && call.args[1]->as<Literal>() == nullptr;
  return on_integers(may_miss ? "({0} + {1} * -1)" : "({0} - {1})")(call);
}

/// The least integer's remainder by -1 is an overflow. The server raises that only for the quotient.
Sql integer_remainder(const CallSite& call) {
  if (!call.can_raise) return on_integers("({0} % {1})")(call);
  return fmt::format("({} - {} * {})", signed_argument(call, 0), on_integers("({0} DIV {1})")(call).value(),
                     signed_argument(call, 1));
}

/// The plan takes the widest types for safe, but DuckDB checks them too.
RuleForm on_decimals(std::string form) {
  return [form = std::move(form)](const CallSite& call) -> Sql {
    if (call.type == TypeId::Int128) return "CAST(" + form + " AS DECIMAL(38,0))";
    const bool is_safe = !call.can_raise && call.type.width() < Type::kMaxDecimalWidth;
    return is_safe && cast_type(call.type) ? form : "CAST(" + form + " AS {type})";
  };
}

/// The server loses the sign of a zero when it stores or sends it. Only for -0 and its neighbours is the angle -pi.
std::string unless_negative_zero(const std::string& value) {
  return guarded("ATAN2(" + value + ", -1) <= -3.141592653589793e0", value);
}

/// Dividing by zero gives NULL, where DuckDB has an infinity or NaN.
Sql double_quotient(const CallSite& call) {
  const auto* divisor = call.args[1]->constant<double>();
  const std::string quotient = unless_negative_zero("{0} / {1}");
  return divisor != nullptr && *divisor != 0 ? quotient : guarded("{1} = 0", quotient);
}

RuleForm to_places(const char* function) {
  return [function](const CallSite& call) -> Sql {
    const auto* places = call.args[1]->constant<Int128>();
    if (places == nullptr || *places < 0) return std::nullopt;
    if (*places >= call.args[0]->type.scale()) return "{0}";
    return fmt::format("CAST({}({{0}}, {{1}}) AS {{type}})", function);
  };
}

/// DuckDB passes over NULLs, so each argument falls back on the others.
RuleForm extreme(const char* function) {
  return [function](const CallSite& call) -> Sql {
    if (call.args.size() == 1) return "{0}";
    std::vector<std::string> arguments;
    for (size_t i = 0; i < call.args.size(); ++i) arguments.push_back(fmt::format("COALESCE({{{}}}, {{*}})", i));
    return fmt::format("{}({})", function, join(arguments, ", "));
  };
}

bool is_decimal(const Type& type) { return kNumerics.contains(type); }

std::string plain_cast(const std::string& operand, const Type& to) {
  return fmt::format("CAST({} AS {})", operand, cast_type(to).value());
}

/// Both round ties away from zero.
Sql exact_to_exact(const Expr& cast, const std::string& operand) {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  const auto whole_digits = [](const Type& type) {
    return static_cast<int>(decimal_text(range_of(type).max, 0).size()) - type.scale();
  };
  const bool keeps_scale = to.scale() >= from.scale();
  const bool fits = (keeps_scale && whole_digits(to) > whole_digits(from)) ||
                    (keeps_scale && from.id() == TypeId::Decimal && to.id() == TypeId::Decimal &&
                     whole_digits(to) == whole_digits(from)) ||
                    (!step_can_raise(*make_cast(cast.args[0], to)) && to.width() < Type::kMaxDecimalWidth);
  if (fits && keeps_scale && is_decimal(from) == is_decimal(to)) return operand;
  if (fits) return plain_cast(operand, to);
  const IntegerRange range = range_of(to);
  const std::string rounded = keeps_scale ? operand : fmt::format("ROUND({}, {})", operand, to.scale());
  const std::string misfit = fmt::format("{} NOT BETWEEN {} AND {}", rounded, decimal_text(range.min, to.scale()),
                                         decimal_text(range.max, to.scale()));
  if (cast.as<Cast>()->null_on_failure) return fmt::format("IF({}, NULL, {})", misfit, plain_cast(rounded, to));
  return guarded(misfit, plain_cast(rounded, to));
}

/// The server rounds once. So does DuckDB up to 2^53 units; above, it converts the whole part and the fraction apart.
Sql decimal_to_real(const std::string& operand, const Type& from) {
  std::string once = plain_cast(operand, TypeId::Double);
  if (from.id() == TypeId::Decimal && from.width() <= kDoubleDigits) return once;
  if (from.scale() > kDoubleDigits) return std::nullopt;
  const std::string too_big = fmt::format("ABS({}) > {}", operand, decimal_text(kExactDoubles, 0));
  if (from.scale() == 0) return guarded(too_big, once);
  const std::string apart = fmt::format("CAST(TRUNCATE({0}, 0) AS DOUBLE) + CAST({0} % 1 AS DOUBLE)", operand);
  return fmt::format("IF(ABS({}) <= {}, {}, {})", operand, decimal_text(kExactDoubles, from.scale()), once,
                     guarded(too_big, apart));
}

Sql to_text(const std::string& operand, const Type& from) {
  if (from == TypeId::Json || from == TypeId::Uuid) return operand;
  if (from == TypeId::Boolean) return fmt::format("ELT({} + 1, _binary'false', _binary'true')", operand);
  // DuckDB writes no 0 before the point of a type that has no digit there.
  const bool is_alike = from.is_integer() || from == TypeId::Date || from.width() > from.scale();
  return is_alike ? Sql(as_bytes(plain_cast(operand, from))) : std::nullopt;
}

Sql between_moments(const std::string& operand, const Type& from, const Type& to, bool in_utc) {
  constexpr TypeSet kMoments{TypeId::Date, TypeId::Timestamp, TypeId::TimestampTz};
  if (!in_utc && (from == TypeId::TimestampTz || to == TypeId::TimestampTz)) return std::nullopt;
  if (from == TypeId::Timestamp && to == TypeId::Time) return plain_cast(plain_cast(operand, from), to);
  if (!kMoments.contains(from) || !kMoments.contains(to)) return std::nullopt;
  return to == TypeId::Date ? plain_cast(operand, to) : operand;
}

}  // namespace

RuleForm with_counts(std::string form, std::vector<std::pair<size_t, int>> least) {
  return [form = std::move(form), least = std::move(least)](const CallSite& call) -> Sql {
    const auto fits = [&](const std::pair<size_t, int>& bound) {
      const auto* count = call.args[bound.first]->constant<Int128>();
      return count != nullptr && *count >= bound.second && *count <= kMostCount;
    };
    return std::ranges::all_of(least, fits) ? Sql(form) : std::nullopt;
  };
}

Sql write_cast(const Expr& cast, const std::string& operand, bool in_utc) {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  if (!cast_type(from) || !cast_type(to) || operand.size() > kLongestOperand) return std::nullopt;
  if (from == to) return operand;
  if (from == TypeId::Null) return plain_cast(operand, to);
  if (to == TypeId::Text) return to_text(operand, from);
  if (from.is_exact_number() && to.is_exact_number()) return exact_to_exact(cast, operand);
  if (from.is_number() && to == TypeId::Boolean) return "(" + operand + " <> 0)";
  if (from == TypeId::Boolean && (to.is_integer() || to.is_floating())) return plain_cast(operand, to);
  if (from.is_number() && to == TypeId::Double) {
    return is_decimal(from) ? decimal_to_real(operand, from) : plain_cast(operand, to);
  }
  if (from.is_floating() && kIntegers.contains(to) && !cast.as<Cast>()->null_on_failure) {
    // Both round ties to even.
    return guarded(fmt::format("ABS({}) >= {}", operand, decimal_text(range_of(to).max, 0)), plain_cast(operand, to));
  }
  return between_moments(operand, from, to, in_utc);
}

Rules number_rules() {
  return {
      {"+", {kIntegers, kIntegers}, on_integers("({0} + {1})")},
      {"-", {kIntegers, kIntegers}, integer_difference},
      {"*", {kIntegers, kIntegers}, on_integers("({0} * {1})")},
      {"//", {kIntegers, kIntegers}, on_integers("({0} DIV {1})")},
      {"%", {kIntegers, kIntegers}, integer_remainder},
      {"%", {kUnsigned, kUnsigned}, "({0} % {1})"},
      {"negate", {kIntegers}, on_integers("({0} * -1)")},
      {"abs", {kIntegers}, on_integers("ABS({0})")},
      {"&", {kIntegers, kIntegers}, "CAST({0} & {1} AS SIGNED)"},
      {"|", {kIntegers, kIntegers}, "CAST({0} | {1} AS SIGNED)"},
      {"xor", {kIntegers, kIntegers}, "CAST({0} ^ {1} AS SIGNED)"},
      {"~", {kIntegers}, "CAST(~ {0} AS SIGNED)"},

      {"+", {kNumerics, kNumerics}, on_decimals("({0} + {1})")},
      {"-", {kNumerics, kNumerics}, on_decimals("({0} - {1})")},
      {"*", {kNumerics, kNumerics}, on_decimals("({0} * {1})")},
      {"%", {kNumerics, kNumerics}, "({0} % {1})"},
      {"negate", {kNumerics}, "(0 - {0})"},
      {"abs", {kNumerics | kFloats}, "ABS({0})"},
      {"sign", {kExact | kFloats}, "SIGN({0})"},
      {"floor", {kDecimal | kFloats}, "CAST(FLOOR({0}) AS {type})"},
      {"ceil", {kDecimal}, "CAST(CEILING({0}) AS {type})"},
      {"ceil", {kFloats}, unless_negative_zero("CAST(CEILING({0}) AS DOUBLE)")},
      {"trunc", {kDecimal}, "CAST(TRUNCATE({0}, 0) AS {type})"},
      {"round", {kDecimal}, "CAST(ROUND({0}) AS {type})"},
      {"trunc", {kIntegers | kUnsigned}, "{0}"},
      {"round", {kIntegers | kUnsigned}, "{0}"},
      {"trunc", {kIntegers | kDecimal, kIntegers}, to_places("TRUNCATE")},
      {"round", {kIntegers | kDecimal, kIntegers}, to_places("ROUND")},

      {"+", {kDouble, kDouble}, "({0} + {1})"},
      {"-", {kDouble, kDouble}, "({0} - {1})"},
      {"*", {kDouble, kDouble}, unless_negative_zero("{0} * {1}")},
      {"/", {kDouble, kDouble}, double_quotient},
      {"negate", {kFloats}, guarded("{0} = 0", "{0} * -1e0")},
      {"sqrt", {kDouble}, guarded("{0} < 0", "SQRT({0})")},

      {"greatest", {kSortable}, extreme("GREATEST"), true},
      {"least", {kSortable}, extreme("LEAST"), true},
  };
}

}  // namespace dalang::mysql
