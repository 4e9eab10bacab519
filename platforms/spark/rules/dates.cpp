// The parts of dates and times. The session's zone is UTC. Other zones stay out: Java has its own copy of their rules,
// which is of another age than DuckDB's. To Spark, an infinite date or timestamp is only a distant one.
#include <fmt/format.h>

#include "dalang/text.h"
#include "rules.h"

namespace dalang::spark {
namespace {

constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;

int64_t infinity_of(const Type& type) { return type == TypeId::Date ? kInfiniteDate : kInfiniteTimestamp; }

/// The first value of a year.
int64_t start_of(int64_t year, const Type& type) {
  return days_from_civil({year, 1, 1}) * (type == TypeId::Date ? 1 : kMicrosPerDay);
}

std::string cut_to(const std::string& micros, int64_t unit) {
  return fmt::format("({0} - pmod({0}, {1}L))", micros, unit);
}

std::string if_finite(const CallSite& call, const std::string& form) {
  const Type& type = call.args[0]->type;
  return cast_as(type == TypeId::Time ? form : fmt::format("IF({}, {}, NULL)", is_finite("{0}", type), form),
                 call.type);
}

/// `form` has `@` for the argument's date.
RuleForm of_date(std::string form) {
  return [form = std::move(form)](const CallSite& call) -> Sql {
    return if_finite(call, replace_all(form, "@", date_of("{0}", call.args[0]->type)));
  };
}

/// The whole `unit`s since the last whole `span`.
RuleForm of_clock(int64_t unit, int64_t span) {
  return [unit, span](const CallSite& call) -> Sql {
    return if_finite(call, fmt::format("{} % {}L div {}L", time_of_day("{0}", call.args[0]->type), span, unit));
  };
}

RuleForm of_micros(std::string then) {
  return [then = std::move(then)](const CallSite& call) -> Sql {
    return if_finite(call, micros_of("{0}", call.args[0]->type) + then);
  };
}

/// With a zone, DuckDB divides the milliseconds and the rest apart.
Sql zoned_epoch(const CallSite& call) {
  const std::string micros = micros_of("{0}", TypeId::TimestampTz);
  return if_finite(call, fmt::format("({} div 1000) / 1e3D + pmod({}, 1000) / 1e6D", cut_to(micros, 1000), micros));
}

RuleForm finite(bool wanted) {
  return [wanted](const CallSite& call) -> Sql {
    return (wanted ? "(" : "(NOT ") + is_finite("{0}", call.args[0]->type) + ")";
  };
}

/// The unit that the first argument names, in lower case and in the singular. Empty unless it is a constant.
std::string unit_of(const CallSite& call) {
  const auto* text = call.args[0]->constant<std::string>();
  std::string unit = text != nullptr ? to_lower(*text) : "";
  if (unit.ends_with('s')) unit.pop_back();
  return unit;
}

/// 0 for a unit without a fixed length within a day.
int64_t micros_in(const std::string& unit) {
  static const std::map<std::string, int64_t> kUnits = {{"day", kMicrosPerDay},
                                                        {"hour", kMicrosPerHour},
                                                        {"minute", kMicrosPerMinute},
                                                        {"second", kMicrosPerSecond},
                                                        {"millisecond", 1000}};
  return kUnits.contains(unit) ? kUnits.at(unit) : 0;
}

Sql truncated_instant(const CallSite& call) {
  const std::string unit = unit_of(call);
  const Type& from = call.args[1]->type;
  if (micros_in(unit) != 0) {
    return keep_infinite("{1}", from, call.type,
                         instant_at(cut_to(micros_of("{1}", from), micros_in(unit)), call.type));
  }
  if (unit != "year" && unit != "quarter" && unit != "month" && unit != "week") return std::nullopt;
  return keep_infinite("{1}", from, call.type,
                       cast_as(fmt::format("trunc({}, '{}')", date_of("{1}", from), unit), call.type));
}

/// How many of the unit's boundaries lie between two instants. For weeks it is whole spans of seven days.
Sql boundaries_between(const CallSite& call) {
  const std::string unit = unit_of(call);
  const Type& type = call.args[1]->type;
  const auto count = [&](const std::string& operand) -> std::string {
    const std::string date = date_of(operand, type);
    if (unit == "year") return "year(" + date + ")";
    if (unit == "quarter") return fmt::format("((year({0}) * 12 + month({0}) - 1) div 3)", date);
    if (unit == "month") return fmt::format("(year({0}) * 12 + month({0}))", date);
    if (unit == "day" || unit == "week") return "CAST(unix_date(" + date + ") AS BIGINT)";
    if (micros_in(unit) < kMicrosPerSecond) return "";
    return fmt::format("({} div {}L)", cut_to(micros_of(operand, type), micros_in(unit)), micros_in(unit));
  };
  if (count("{1}").empty() || type != call.args[2]->type) return std::nullopt;
  return fmt::format("CAST(IF({} AND {}, ({} - {}){}, NULL) AS BIGINT)", is_finite("{1}", type), is_finite("{2}", type),
                     count("{2}"), count("{1}"), unit == "week" ? " div 7" : "");
}

RuleForm formatted_instant(const DialectOptions& options) {
  return [&options](const CallSite& call) -> Sql {
    static const std::map<char, std::string> kCodes{{'Y', "yyyy"}, {'y', "yy"},   {'m', "MM"},     {'d', "dd"},
                                                    {'j', "DDD"},  {'H', "HH"},   {'I', "hh"},     {'p', "a"},
                                                    {'M', "mm"},   {'S', "ss"},   {'f', "SSSSSS"}, {'b', "MMM"},
                                                    {'a', "EEE"},  {'B', "MMMM"}, {'A', "EEEE"}};
    const auto* format = call.args[1]->constant<std::string>();
    if (format == nullptr || format->empty()) return std::nullopt;
    std::vector<std::string> pieces;
    for (std::string_view rest = *format; !rest.empty();) {
      if (rest[0] != '%') {
        const std::string_view text = rest.substr(0, rest.find('%'));
        pieces.push_back(text_in_form(text));
        rest.remove_prefix(text.size());
        continue;
      }
      const auto code = rest.size() > 1 ? kCodes.find(rest[1]) : kCodes.end();
      if (code == kCodes.end()) return std::nullopt;
      pieces.push_back("date_format({0}, '" + code->second + "')");
      rest.remove_prefix(2);
    }
    return decline_if(options, feature::kFarDates, "NOT " + is_ordinary("{0}", call.args[0]->type),
                      unless_null({"{0}"}, "concat(" + join(pieces, ", ") + ")"));
  };
}

/// Buckets of a fixed width are counted from Monday, 3 January 2000.
Sql bucket_start(const CallSite& call) {
  const auto* width = call.args[0]->constant<Interval>();
  if (width == nullptr || width->months != 0) return std::nullopt;
  const Int128 span = Int128{width->days} * kMicrosPerDay + width->micros;
  if (span <= 0 || span >= kInfiniteTimestamp / 2) return std::nullopt;
  const Type& type = call.args[1]->type;
  const std::string start = fmt::format("({0} - pmod({0} - {1}L, {2}L))", micros_of("{1}", type),
                                        days_from_civil({2000, 1, 3}) * kMicrosPerDay, span);
  return keep_infinite("{1}", type, call.type, instant_at(start, call.type));
}

Sql at_utc(const CallSite& call) {
  const auto* zone = call.args[0]->constant<std::string>();
  return zone != nullptr && *zone == "UTC" ? Sql("CAST({1} AS {type})") : std::nullopt;
}

RuleForm date_of_parts(const DialectOptions& options) {
  const std::string day =
      "CAST(try_make_timestamp_ntz(CAST({0} AS INT), CAST({1} AS INT), CAST({2} AS INT), 0, 0, 0) AS DATE)";
  return declining(
      options, feature::kFarDates, "{0} < -200000 OR {0} > 200000",
      unless_null({"{0}", "{1}", "{2}"}, "coalesce(" + day + ", " + failing("a date is out of range") + ")"));
}

}  // namespace

std::string instant_literal(int64_t value, const Type& type) {
  const bool is_date = type == TypeId::Date;
  if (value < start_of(1600, type) || value >= start_of(10'000, type)) {
    return is_date ? fmt::format("date_from_unix_date({})", value) : instant_at(fmt::format("{}L", value), type);
  }
  return ddl_type(type) + "'" + value_text(Int128{value}, is_date ? type : TypeId::Timestamp) + "'";
}

std::string is_finite(const std::string& operand, const Type& type) {
  if (type == TypeId::Date) return fmt::format("(abs(unix_date({})) < {})", operand, kInfiniteDate);
  return fmt::format("({} NOT IN ({}, {}))", operand, instant_literal(kInfiniteTimestamp, type),
                     instant_literal(-kInfiniteTimestamp, type));
}

std::string is_ordinary(const std::string& operand, const Type& type) {
  return fmt::format("({0} >= {1} AND {0} < {2})", operand, instant_literal(start_of(1, type), type),
                     instant_literal(start_of(10'000, type), type));
}

std::string micros_of(const std::string& operand, const Type& type) {
  if (type == TypeId::Time) return operand;
  if (type == TypeId::Date) return fmt::format("(unix_date({}) * {}L)", operand, kMicrosPerDay);
  return "unix_micros(" + (type == TypeId::Timestamp ? cast_as(operand, TypeId::TimestampTz) : operand) + ")";
}

std::string date_of(const std::string& operand, const Type& type) {
  return type == TypeId::Date ? operand : cast_as(operand, TypeId::Date);
}

std::string instant_at(const std::string& micros, const Type& type) {
  const std::string zoned = "timestamp_micros(" + micros + ")";
  return type == TypeId::TimestampTz ? zoned : cast_as(zoned, type);
}

std::string keep_infinite(const std::string& operand, const Type& from, const Type& to, const std::string& form) {
  if (from == to) return fmt::format("IF({}, {}, {})", is_finite(operand, from), form, operand);
  return fmt::format("(CASE {} WHEN {} THEN {} WHEN {} THEN {} ELSE {} END)", operand,
                     instant_literal(infinity_of(from), from), instant_literal(infinity_of(to), to),
                     instant_literal(-infinity_of(from), from), instant_literal(-infinity_of(to), to), form);
}

std::string time_of_day(const std::string& operand, const Type& type) {
  if (type == TypeId::Time) return operand;
  return type == TypeId::Date ? "0L" : fmt::format("pmod({}, {}L)", micros_of(operand, type), kMicrosPerDay);
}

Rules date_rules(const DialectOptions& options) {
  const TypeSet instants = options.in_utc ? kInstants : kLocal;
  const TypeSet clocks = instants | kTime;
  const std::string iso_year = "extract(YEAROFWEEK FROM @)";
  return {
      {"year", {kLocal}, of_date("year(@)")},
      // With a zone, DuckDB gives the year within its era.
      {"year", {instants}, of_date("IF(year(@) > 0, year(@), 1 - year(@))")},
      {"decade", {kLocal}, of_date("year(@) div 10")},
      {"century", {kLocal}, of_date("IF(year(@) > 0, (year(@) + 99) div 100, year(@) div 100 - 1)")},
      {"isoyear", {kLocal}, of_date(iso_year)},
      {"yearweek", {kLocal}, of_date(fmt::format("{0} * 100 + weekofyear(@) * IF({0} > 0, 1, -1)", iso_year))},
      {"quarter", {instants}, of_date("quarter(@)")},
      {"month", {instants}, of_date("month(@)")},
      {"day", {instants}, of_date("day(@)")},
      {"dayofweek", {instants}, of_date("dayofweek(@) - 1")},
      {"dayofyear", {instants}, of_date("dayofyear(@)")},
      {"isodow", {instants}, of_date("weekday(@) + 1")},
      {"week", {instants}, of_date("weekofyear(@)")},
      {"last_day", {instants}, of_date("last_day(@)")},
      {"dayname",
       {instants},
       of_date("elt(weekday(@) + 1, 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday', 'Sunday')")},
      {"monthname",
       {instants},
       of_date("elt(month(@), 'January', 'February', 'March', 'April', 'May', 'June', 'July', 'August', 'September', "
               "'October', 'November', 'December')")},
      // A time may be 24:00.
      {"hour", {clocks}, of_clock(kMicrosPerHour, 2 * kMicrosPerDay)},
      {"minute", {clocks}, of_clock(kMicrosPerMinute, kMicrosPerHour)},
      {"second", {clocks}, of_clock(kMicrosPerSecond, kMicrosPerMinute)},
      {"millisecond", {clocks}, of_clock(1000, kMicrosPerMinute)},
      {"microsecond", {clocks}, of_clock(1, kMicrosPerMinute)},
      {"epoch", {kDate}, of_date("unix_date(@) * 86400L")},
      {"epoch", {kTimestamp}, of_micros(" / 1e6D")},
      {"epoch", {instants}, zoned_epoch},
      {"epoch_us", {kTimestamp | kZoned}, of_micros("")},
      {"epoch_ms", {kTimestamp | kZoned}, of_micros(" div 1000")},
      {"isfinite", {kInstants}, finite(true)},
      {"isinf", {kInstants}, finite(false)},
      {"date_trunc", {kText, instants}, truncated_instant},
      {"date_diff", {kText, kLocal, kLocal}, boundaries_between},
      {"datediff", {kText, kLocal, kLocal}, boundaries_between},
      {"strftime", {instants, kText}, formatted_instant(options)},
      {"time_bucket", {kInterval, kLocal}, bucket_start},
      {"timezone", {kText, kTimestamp | kZoned}, at_utc},
      {"make_date", {kIntegers, kIntegers, kIntegers}, date_of_parts(options)},
      {"to_timestamp",
       {kDouble},
       declining(options, feature::kFarDates, "abs({0}) > 5e11D",
                 "timestamp_micros(CAST(rint({0} * 1e6D) AS BIGINT))")},
  };
}

}  // namespace dalang::spark
