#include "direct_values.h"

#include <fmt/format.h>

#include "dalang/platform/direct.h"
#include "dalang/text.h"
#include "exact_sql.h"
#include "guards.h"
#include "types.h"
#include "unfit.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

/// The microsecond before our infinity.
constexpr std::string_view kLastTimestamp = "294247-01-10 04:00:54.775806+00";

/// Whether a value that is not NULL is one of the type's. Empty if all are.
std::string fits(const std::string& value, const Type& type) {
  switch (type.id()) {
    case TypeId::Decimal:
    case TypeId::Int128:
    case TypeId::UInt64:
      // NaN is above all numbers.
      return fmt::format("{0} BETWEEN {1} AND {2} AND (scale({0}) <= {3} OR {0} = trunc({0}, {3}))", value,
                         decimal_text(range_of(type).min, type.scale()), decimal_text(range_of(type).max, type.scale()),
                         type.scale());
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return fmt::format("{0} <= '{1}' OR {0} = 'infinity'", value, kLastTimestamp);
    case TypeId::Interval:
      return fmt::format("abs(date_part('hour', {})) <= {}", value, kMostHours);
    case TypeId::List: {
      std::string depth = fmt::format("COALESCE(array_ndims({0}), {1}) = {1}", value, list_depth(type));
      const std::string each = fits("element", innermost(type));
      if (each.empty()) return depth;
      return fmt::format("{} AND NOT EXISTS (SELECT FROM unnest({}) element WHERE NOT ({}))", depth, value, each);
    }
    default:
      return "";
  }
}

/// As the value would be after a round trip through this process.
std::string in_wire_form(const std::string& value, const Type& type) {
  if (type.id() == TypeId::Decimal) return fmt::format("round({}, {})", value, type.scale());
  if (type.is_integer() && wire_name(type) == "numeric") return fmt::format("round({})", value);
  if (!type.is_nested()) return value;
  // An array may start at any subscript. A slice of it starts at 1.
  if (innermost(type).id() != TypeId::Decimal) return value + "[:]";
  return fmt::format("{}[:]::numeric({}, {})[]", value, innermost(type).width(), innermost(type).scale());
}

std::string with_infinities(const std::string& value, int64_t infinity, const std::string& finite) {
  return fmt::format("(CASE {0} WHEN 'infinity' THEN {1} WHEN '-infinity' THEN -{1} ELSE {2} END)", value, infinity,
                     finite);
}

std::string in_jdbc_form(const std::string& value, const Type& type) {
  std::string micros = fmt::format("(extract(epoch FROM {}) * {})::int8", value, kMicrosPerSecond);
  switch (type.id()) {
    case TypeId::Date:
      return with_infinities(value, kInfiniteDate, value + " - '1970-01-01'::date");
    case TypeId::Time:
      return micros;
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return with_infinities(value, kInfiniteTimestamp, micros);
    default:
      return value;
  }
}

/// The driver learns a decimal's digits from the type of its column.
std::string jdbc_type_name(const Type& type) {
  const Type crossing = jdbc_type(type).value();
  if (crossing.id() == TypeId::Decimal) return fmt::format("numeric({}, {})", crossing.width(), crossing.scale());
  return crossing == TypeId::Text ? "text" : wire_name(crossing).value();
}

}  // namespace

std::string checked_rows_sql(const Query& query, DirectForm form, const std::string& more) {
  std::vector<std::string> names;
  std::vector<std::string> values;
  for (const ResultColumn& column : query.columns) {
    const std::string name = names.emplace_back(fmt::format("c{}", names.size()));
    const std::string given = "q." + name;
    const bool is_jdbc = form == DirectForm::Jdbc;
    const std::string type = is_jdbc ? jdbc_type_name(column.type) : staged_type(column.type);
    std::string value = (is_jdbc ? in_jdbc_form(given, column.type) : in_wire_form(given, column.type)) + "::" + type;
    if (const std::string condition = fits(given, column.type); !condition.empty()) {
      value = fmt::format("(CASE WHEN {} IS NULL THEN NULL WHEN {} THEN {} ELSE {} END)::{}", given, condition, value,
                          failing("a value does not fit its type", {given, type}), type);
    }
    values.push_back(value + " AS " + name);
  }
  if (!more.empty()) values.push_back(more);
  // The offset keeps the server from computing a value again for each check of it.
  return fmt::format("SELECT {} FROM (SELECT * FROM ({}) AS q OFFSET 0) AS q({})", join(values, ", "), query.sql,
                     join(names, ", "));
}

std::string from_jdbc_sql(const std::string& value, const Type& type) {
  const std::string name = wire_name(type).value();
  const auto finite_or_not = [&](int64_t infinity, const std::string& finite) {
    return fmt::format("(CASE {0} WHEN {1} THEN 'infinity' WHEN -{1} THEN '-infinity' ELSE {2} END)", value, infinity,
                       finite);
  };
  switch (type.id()) {
    case TypeId::Date:
      return finite_or_not(kInfiniteDate, "'1970-01-01'::date + " + value);
    case TypeId::Time:
      // A sum would wrap around at midnight.
      return fmt::format("(CASE {0} WHEN {1} THEN '24:00' ELSE ({0} * '1 microsecond'::interval)::time END)", value,
                         kMicrosPerDay);
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      // An interval is multiplied by a double, which has too few digits for the whole number.
      return finite_or_not(kInfiniteTimestamp,
                           fmt::format("('1970-01-01'::date + ({0} / {1})::int4)::{2} + {0} % {1} * "
                                       "'1 microsecond'::interval",
                                       value, kMicrosPerDay, name));
    default:
      return value + "::" + name;
  }
}

}  // namespace dalang::postgres
