// Intervals, and arithmetic on dates and times. An interval is a struct of months, days and microseconds.
#include <fmt/format.h>

#include <array>

#include "rules.h"

namespace dalang::spark {
namespace {

constexpr TypeSet kDays{TypeId::Int32};
constexpr int kDaysPerMonth = 30;

using Parts = std::array<std::string, 3>;

/// NULL if one of `operands` is.
std::string interval_of(const Parts& parts, const std::vector<std::string>& operands) {
  return unless_null(operands,
                     fmt::format("named_struct('f0', CAST({} AS INT), 'f1', CAST({} AS INT), 'f2', CAST({} AS BIGINT))",
                                 parts[0], parts[1], parts[2]));
}

/// `pattern` for each part of the first argument, as `{0}`, and of the second, as `{1}`.
std::string part_by_part(const char* pattern, const std::vector<std::string>& operands) {
  Parts parts;
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = fmt::format(fmt::runtime(pattern), member(operands[0], i), member(operands.back(), i), operands.back());
  }
  return interval_of(parts, operands);
}

std::string interval_in(size_t part, int64_t unit) {
  Parts parts{"0", "0", "0"};
  parts[part] = fmt::format("{{0}} * {}L", unit);
  return interval_of(parts, {"{0}"});
}

std::string slot(size_t position) { return fmt::format("{{{}}}", position); }

RuleForm days_later(size_t date) {
  return [date](const CallSite& call) -> Sql {
    const std::string days =
        fmt::format("(CAST(unix_date({}) AS BIGINT) {} {})", slot(date), call.function, slot(1 - date));
    const std::string moved = fail_if(fmt::format("abs({}) >= {}", days, kInfiniteDate), "a date is out of range",
                                      "date_from_unix_date(CAST(" + days + " AS INT))");
    return unless_null({slot(1 - date)}, keep_infinite(slot(date), TypeId::Date, TypeId::Date, moved));
  };
}

/// Months come first. With a zone DuckDB has another order, and only months and days depend on the zone.
RuleForm shifted(size_t instant, const DialectOptions& options) {
  return [instant, &options](const CallSite& call) -> Sql {
    const Expr& argument = *call.args[1 - instant];
    const auto* step = argument.constant<Interval>();
    const bool only_months = argument.calls("to_months") || argument.calls("to_years");
    const bool no_months = argument.calls("to_days") || argument.calls("to_hours") || argument.calls("to_minutes");
    const bool has_months = step != nullptr ? step->months != 0 : !no_months;
    const bool has_rest = step != nullptr ? step->days != 0 || step->micros != 0 : !only_months;
    const Type& from = call.args[instant]->type;
    const bool needs_zone = step == nullptr || step->months != 0 || step->days != 0;
    if (from == TypeId::TimestampTz && ((has_months && has_rest) || (needs_zone && !options.in_utc)))
      return std::nullopt;

    const std::string interval = slot(1 - instant);
    std::string moved = cast_as(slot(instant), call.type);
    if (has_months) moved = fmt::format("timestampadd(MONTH, 0 {} {}, {})", call.function, member(interval, 0), moved);
    if (has_rest) {
      moved = instant_at(fmt::format("{0} {1} {2} * {3}L {1} {4}", micros_of(moved, call.type), call.function,
                                     member(interval, 1), kMicrosPerDay, member(interval, 2)),
                         call.type);
    }
    moved = keep_infinite(slot(instant), from, call.type, moved);
    return step != nullptr ? moved : unless_null({interval}, moved);
  };
}

std::string around_the_clock(const char* symbol) {
  return fmt::format("pmod({{0}} {0} {1} % {2}L, {2}L)", symbol, member("{1}", 2), kMicrosPerDay);
}

std::string instants_apart(const Type& type) {
  const std::string micros = "(" + micros_of("{0}", type) + " - " + micros_of("{1}", type) + ")";
  const Parts parts{"0", fmt::format("{} div {}L", micros, kMicrosPerDay),
                    fmt::format("{} % {}L", micros, kMicrosPerDay)};
  const std::string infinite = fmt::format("NOT ({} AND {}) AND NOT ({})", is_finite("{0}", type),
                                           is_finite("{1}", type), any_null({"{0}", "{1}"}));
  return fail_if(infinite, "cannot subtract infinite timestamps", interval_of(parts, {"{0}", "{1}"}));
}

std::string date_at_time() {
  const std::string instant = instant_at(micros_of("{0}", TypeId::Date) + " + {1}", TypeId::Timestamp);
  return unless_null({"{1}"}, keep_infinite("{0}", TypeId::Date, TypeId::Timestamp, instant));
}

}  // namespace

// Each part carries its whole units to the next, towards zero.
std::string normalized_interval(const std::string& operand) {
  const std::string days = fmt::format("({} + {} div {}L)", member(operand, 1), member(operand, 2), kMicrosPerDay);
  return interval_of(
      {fmt::format("{} + {} div {}", member(operand, 0), days, kDaysPerMonth),
       fmt::format("{} % {}", days, kDaysPerMonth), fmt::format("{} % {}L", member(operand, 2), kMicrosPerDay)},
      {operand});
}

Rules interval_rules(const DialectOptions& options) {
  Rules rules = {
      {"+", {kDate, kDays}, days_later(0)},
      {"+", {kDays, kDate}, days_later(1)},
      {"-", {kDate, kDays}, days_later(0)},
      {"-", {kDate, kDate}, "(CAST(unix_date({0}) AS BIGINT) - unix_date({1}))"},
      {"+", {kDate, kTime}, date_at_time()},
      {"+", {kInstants, kInterval}, shifted(0, options)},
      {"+", {kInterval, kInstants}, shifted(1, options)},
      {"-", {kInstants, kInterval}, shifted(0, options)},
      {"+", {kTime, kInterval}, around_the_clock("+")},
      {"-", {kTime, kInterval}, around_the_clock("-")},
      {"-", {kTimestamp, kTimestamp}, instants_apart(TypeId::Timestamp)},
      {"+", {kInterval, kInterval}, part_by_part("{0} + {1}", {"{0}", "{1}"})},
      {"-", {kInterval, kInterval}, part_by_part("{0} - {1}", {"{0}", "{1}"})},
      {"negate", {kInterval}, part_by_part("- {0}", {"{0}"})},
      {"*", {kInterval, kIntegers}, part_by_part("{0} * CAST({2} AS INT)", {"{0}", "{1}"})},
      {"*", {kIntegers, kInterval}, part_by_part("{0} * CAST({2} AS INT)", {"{1}", "{0}"})},
      {"normalized_interval", {kInterval}, normalized_interval("{0}")},
      {"to_years", {kIntegers}, interval_in(0, 12)},
      {"to_months", {kIntegers}, interval_in(0, 1)},
      {"to_weeks", {kIntegers}, interval_in(1, 7)},
      {"to_days", {kIntegers}, interval_in(1, 1)},
      {"to_hours", {kIntegers}, interval_in(2, 3600 * kMicrosPerSecond)},
      {"to_minutes", {kIntegers}, interval_in(2, 60 * kMicrosPerSecond)},
  };
  if (options.in_utc) {
    // Before 1970, DuckDB borrows the microseconds of a difference in a way of its own.
    rules.push_back(
        {"-",
         {kZoned, kZoned},
         declining(options, feature::kFarDates, "unix_micros(least({*})) < 0", instants_apart(TypeId::TimestampTz))});
  }
  return rules;
}

}  // namespace dalang::spark
