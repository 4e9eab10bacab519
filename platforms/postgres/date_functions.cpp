// The functions of dates, times and intervals that the server computes exactly as DuckDB does. The session's zone is
// UTC. Other zones stay out: the server has its own copy of their rules, which is of another age than DuckDB's.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "dalang/text.h"
#include "rules.h"

namespace dalang::postgres {
namespace {

constexpr TypeSet kDate{TypeId::Date};
constexpr TypeSet kTime{TypeId::Time};
constexpr TypeSet kTimestamp{TypeId::Timestamp};
constexpr TypeSet kLocal = kDate | kTimestamp;
constexpr TypeSet kZoned{TypeId::TimestampTz};
constexpr TypeSet kInterval{TypeId::Interval};
constexpr TypeSet kDays{TypeId::Int32};

constexpr int64_t kExactInDouble = int64_t{1} << 53;

/// The server has no year 0. `operand` must be finite, as for the next two.
std::string year_of(const std::string& operand) {
  return fmt::format("(date_part('year', {0})::int4 + ({0} < '0001-01-01')::int4)", operand);
}

std::string months_of(const std::string& operand) {
  return fmt::format("({} * 12 + date_part('month', {})::int4 - 1)", year_of(operand), operand);
}

/// Whole seconds since 1970. With the fraction, the double that date_part() gives would be rounded.
std::string seconds_of(const std::string& operand) {
  return fmt::format("date_part('epoch', date_trunc('second', {}::timestamp))::int8", operand);
}

std::string micros_of(const std::string& operand) {
  return fmt::format("({} * 1000000 + date_part('microseconds', {}::timestamp)::int4 % 1000000)", seconds_of(operand),
                     operand);
}

std::string if_finite(const std::string& form) { return "(CASE WHEN isfinite({0}) THEN " + form + " END)"; }

/// The unit that the first argument names, in lower case and in the singular. Empty unless it is a constant.
std::string unit_of(const CallSite& call) {
  const auto* text = call.args[0]->constant<std::string>();
  std::string unit = text != nullptr ? to_lower(*text) : "";
  if (unit.ends_with('s')) unit.pop_back();
  return unit;
}

Sql truncated_instant(const CallSite& call) {
  // The server's decades and centuries start in other years.
  static const std::set<std::string> kUnits{"year", "quarter", "month",  "week",       "day",
                                            "hour", "minute",  "second", "millisecond"};
  const std::string unit = unit_of(call);
  if (!kUnits.contains(unit)) return std::nullopt;
  return "date_trunc('" + unit + "', {1}::timestamp)::{type}";
}

/// How many of the unit's boundaries lie between two instants. For weeks it is whole spans of seven days.
Sql boundaries_between(const CallSite& call) {
  const std::string unit = unit_of(call);
  const auto count = [&](const std::string& operand) -> std::string {
    if (unit == "year") return year_of(operand);
    if (unit == "quarter") return months_of(operand) + " / 3";
    if (unit == "month") return months_of(operand);
    if (unit == "day" || unit == "week") return operand + "::date";
    if (unit == "second") return seconds_of(operand);
    if (unit != "hour" && unit != "minute") return "";
    return fmt::format("date_part('epoch', date_trunc('{}', {}::timestamp))::int8 / {}", unit, operand,
                       unit == "hour" ? 3600 : 60);
  };
  if (count("{1}").empty()) return std::nullopt;
  return "(CASE WHEN isfinite({1}) AND isfinite({2}) THEN (" + count("{2}") + " - " + count("{1}") + ")" +
         (unit == "week" ? " / 7" : "") + " END)";
}

/// Only the format's codes and some punctuation are written, so no text of the user's reaches the form.
RuleForm formatted_instant(const Source& source) {
  return [&source](const CallSite& call) -> Sql {
    static const std::map<char, std::string> kCodes{{'Y', "YYYY"}, {'y', "YY"},      {'m', "MM"},   {'d', "DD"},
                                                    {'j', "DDD"},  {'H', "HH24"},    {'I', "HH12"}, {'p', "AM"},
                                                    {'M', "MI"},   {'S', "SS"},      {'f', "US"},   {'b', "Mon"},
                                                    {'a', "Dy"},   {'B', "FMMonth"}, {'A', "FMDay"}};
    const auto* format = call.args[1]->constant<std::string>();
    if (format == nullptr || format->empty()) return std::nullopt;
    std::string pattern;
    for (size_t i = 0; i < format->size(); ++i) {
      const char each = (*format)[i];
      if (each == '%') {
        const auto code = kCodes.find((*format)[++i]);
        if (code == kCodes.end()) return std::nullopt;
        // Empty quotes keep two codes from reading as a third.
        pattern += (pattern.empty() || std::isalnum(pattern.back()) == 0 ? "" : "\"\"") + code->second;
      } else if (each == 'T' || each == 'Z') {
        pattern += fmt::format("\"{}\"", each);
      } else if (std::string_view("-/:.,_ ").find(each) != std::string_view::npos) {
        pattern += each;
      } else {
        return std::nullopt;
      }
    }
    return decline_if(source, feature::kDateArithmetic, "{0} < '0001-01-01' AND isfinite({0})",
                      "coalesce(to_char({0}::timestamp, '" + pattern + "'), {0}::text)");
  };
}

/// On an instant with a zone, DuckDB adds the months last and the server adds them first. Only months and days depend
/// on the zone.
RuleForm zoned_shift(std::string form, const Source& source) {
  return [form = std::move(form), &source](const CallSite& call) -> Sql {
    const Expr& argument = *call.args[1];
    if (source.in_utc && (argument.calls("to_days") || argument.calls("to_months"))) return form;
    const auto* step = argument.constant<Interval>();
    if (step == nullptr || (!source.in_utc && (step->months != 0 || step->days != 0))) return std::nullopt;
    return step->months == 0 || (step->days == 0 && step->micros == 0) ? Sql(form) : std::nullopt;
  };
}

Sql at_utc(const CallSite& call) {
  const auto* zone = call.args[0]->constant<std::string>();
  return zone != nullptr && *zone == "UTC" ? Sql("({1} AT TIME ZONE 'UTC')") : std::nullopt;
}

std::string instants_apart() {
  return fail_if("NOT (isfinite({0}) AND isfinite({1})) AND num_nulls({*}) = 0", "cannot subtract infinite timestamps",
                 "({0} - {1})");
}

/// Older servers let an interval's fields wrap around, and all multiply its microseconds as a double.
RuleForm interval_of(const std::string& unit, int64_t most, const Source& source) {
  return if_any(decline_if(source, feature::kDateArithmetic, fmt::format("{{0}} NOT BETWEEN -{0} AND {0}", most),
                           "({0} * interval '1 " + unit + "')"));
}

/// A constant interval times an integer. The server computes each field in a double.
RuleForm multiple(size_t interval, const Source& source) {
  return [interval, &source](const CallSite& call) -> Sql {
    const auto* step = call.args[interval]->constant<Interval>();
    if (step == nullptr) return std::nullopt;
    const auto limit = [](Int128 most, Int128 field) { return most / std::max<Int128>({field, -field, 1}); };
    const Int128 most = std::min(
        {limit(INT32_MAX - 1, step->months), limit(INT32_MAX - 1, step->days), limit(kExactInDouble, step->micros)});
    return decline_if(source, feature::kDateArithmetic,
                      fmt::format("{{{0}}} NOT BETWEEN -{1} AND {1}", 1 - interval, most), "({0} * {1})");
  };
}

/// The server's to_timestamp() counts from 2000, and so rounds otherwise.
RuleForm instant_of_seconds(const Source& source) {
  const std::string micros = "({0} * 1000000)::int8";
  return if_any(decline_if(source, feature::kDateArithmetic, "abs({0}) > 5e11::float8",
                           fmt::format("('epoch'::timestamptz + {0} / 1000000 * interval '1 second' + "
                                       "{0} % 1000000 * interval '1 microsecond')",
                                       micros)));
}

/// Buckets of a fixed width are counted from Monday, 3 January 2000.
Sql bucket_start(const CallSite& call) {
  const auto* width = call.args[0]->constant<Interval>();
  if (width == nullptr || width->months != 0) return std::nullopt;
  const Int128 micros = Int128{width->days} * kMicrosPerDay + width->micros;
  if (micros <= 0 || micros > kExactInDouble) return std::nullopt;
  const int64_t origin = days_from_civil({2000, 1, 3}) * kMicrosPerDay;
  const std::string excess = fmt::format("(({0} - {1}) % {2} + {2}) % {2}", micros_of("{1}"), origin, micros);
  return "(CASE WHEN isfinite({1}) THEN {1} - " + excess + " * interval '1 microsecond' ELSE {1} END)::{type}";
}

/// DuckDB compares intervals field by field, and the server by their length. The two agree unless the fields differ in
/// sign, which shows in the text as a plus, or as a minus after a start without one.
Sql unless_signs_differ(const std::string& operand, const Source& source) {
  return decline_if(source, feature::kRareArguments, operand + R"(::text COLLATE "C" ~ '^[^-].*-|\+')", operand,
                    {operand, "interval"});
}

constexpr std::string_view kJustified = "justify_interval(";

/// DuckDB's binder puts this call around each interval that is compared.
RuleForm normalized_interval(const Source& source) {
  return [&source](const CallSite& call) -> Sql {
    const Expr& argument = *call.args[0];
    const bool has_one_sign = argument.calls("-") && argument.args[0]->type != TypeId::Interval;
    const Sql operand = has_one_sign ? "{0}" : unless_signs_differ("{0}", source);
    return operand ? Sql(std::string(kJustified) + *operand + ")") : std::nullopt;
  };
}

Rules arithmetic(const Source& source) {
  constexpr int64_t kMost = INT32_MAX;
  return {
      {"+", {kDate, kDays}, "({0} + {1})"},
      {"+", {kDays, kDate}, "({1} + {0})"},
      {"-", {kDate, kDays}, "({0} - {1})"},
      {"-", {kDate, kDate}, "({0} - {1})"},
      {"+", {kDate, kTime}, "({0} + {1})"},
      {"+", {kLocal, kInterval}, "({0} + {1})"},
      {"+", {kInterval, kLocal}, "({1} + {0})"},
      {"-", {kLocal, kInterval}, "({0} - {1})"},
      {"+", {kTime, kInterval}, "({0} + {1})"},
      {"-", {kTime, kInterval}, "({0} - {1})"},
      {"+", {kZoned, kInterval}, zoned_shift("({0} + {1})", source)},
      {"-", {kZoned, kInterval}, zoned_shift("({0} - {1})", source)},
      {"-", {kTimestamp, kTimestamp}, instants_apart()},
      {"+", {kInterval, kInterval}, "({0} + {1})"},
      {"-", {kInterval, kInterval}, "({0} - {1})"},
      {"normalized_interval", {kInterval}, normalized_interval(source)},
      {"negate", {kInterval}, "(- {0})"},
      {"*", {kInterval, kIntegers}, multiple(0, source)},
      {"*", {kIntegers, kInterval}, multiple(1, source)},
      {"to_timestamp", {kDouble}, instant_of_seconds(source)},
      {"time_bucket", {kInterval, kLocal}, bucket_start},
      {"to_years", {kIntegers}, interval_of("year", kMost / 12, source)},
      {"to_months", {kIntegers}, interval_of("month", kMost - 1, source)},
      {"to_weeks", {kIntegers}, interval_of("week", kMost / 7, source)},
      {"to_days", {kIntegers}, interval_of("day", kMost - 1, source)},
      {"to_hours", {kIntegers}, interval_of("hour", kMost, source)},
      {"to_minutes", {kIntegers}, interval_of("minute", kMost, source)},
      {"make_date",
       {kIntegers, kIntegers, kIntegers},
       "make_date(({0} - ({0} < 1)::int4)::int4, {1}::int4, {2}::int4)"},
      {"timezone", {kText, kTimestamp | kZoned}, at_utc},
  };
}

Rules parts(TypeSet instants) {
  const TypeSet clocks = instants | kTime;
  // The week's Thursday lies in its ISO year.
  const std::string iso_year = year_of("(date_trunc('week', {0}::timestamp)::date + 3)");
  return {
      {"year", {kLocal}, if_finite(year_of("{0}"))},
      {"decade", {kLocal}, if_finite(year_of("{0}") + " / 10")},
      {"century", {kLocal}, if_finite("date_part('century', {0})::int4")},
      {"isoyear", {kLocal}, if_finite(iso_year)},
      {"yearweek",
       {kLocal},
       if_finite(iso_year + " * 100 + date_part('week', {0})::int4 * CASE WHEN " + iso_year +
                 " > 0 THEN 1 ELSE -1 END")},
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
      {"millisecond", {clocks}, "(date_part('microseconds', {0})::int4 / 1000)"},
      {"microsecond", {clocks}, "date_part('microseconds', {0})::int4"},
      {"dayname", {instants}, "to_char({0}::timestamp, 'FMDay')"},
      {"monthname", {instants}, "to_char({0}::timestamp, 'FMMonth')"},
      {"epoch", {kDate}, if_finite("date_part('epoch', {0})")},
      {"epoch", {kTimestamp}, if_finite(micros_of("{0}") + "::float8 / 1000000")},
      {"epoch_us", {kTimestamp | kZoned}, if_finite(micros_of("{0}"))},
      {"epoch_ms", {kTimestamp | kZoned}, if_finite(micros_of("{0}") + " / 1000")},
      {"isfinite", {kLocal | kZoned}, "isfinite({0})"},
      {"isinf", {kLocal | kZoned}, "(NOT isfinite({0}))"},
      {"last_day", {instants}, if_finite("(date_trunc('month', {0}::timestamp) + interval '1 month -1 day')::date")},
      {"date_trunc", {kText, instants}, truncated_instant},
      {"date_diff", {kText, kLocal, kLocal}, boundaries_between},
      {"datediff", {kText, kLocal, kLocal}, boundaries_between},
  };
}

Rules parts_in_utc(const Source& source) {
  return {
      // Here DuckDB gives the year within its era.
      {"year", {kZoned}, if_finite("abs(date_part('year', {0})::int4)")},
      // With a zone, DuckDB adds the rest to whole milliseconds, and so rounds twice.
      {"epoch",
       {kZoned},
       if_finite(fmt::format("((({0} - {1}) / 1000)::float8 / 1000 + {1}::float8 / 1000000)", micros_of("{0}"),
                             "((" + micros_of("{0}") + " % 1000 + 1000) % 1000)"))},
      // Before 1970, DuckDB borrows the microseconds of a difference in a way of its own.
      {"-",
       {kZoned, kZoned},
       if_any(decline_if(source, feature::kDateArithmetic, "least({*}) < 'epoch' OR greatest({*}) = 'infinity'",
                         "({0} - {1})"))},
  };
}

}  // namespace

Sql ordered_interval(const std::string& operand, const Source& source) {
  return operand.starts_with(kJustified) ? operand : unless_signs_differ(operand, source);
}

Rules date_rules(const Source& source) {
  if (!source.allows(feature::kDateArithmetic)) return {};
  const TypeSet instants = source.in_utc ? kLocal | kZoned : kLocal;
  Rules rules = arithmetic(source);
  add(rules, parts(instants));
  if (source.in_utc) add(rules, parts_in_utc(source));
  rules.push_back({"strftime", {instants, kText}, formatted_instant(source)});
  return rules;
}

}  // namespace dalang::postgres
