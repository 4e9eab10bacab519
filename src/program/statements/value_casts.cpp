#include "program/statements/value_casts.h"

#include <fmt/format.h>

#include "dalang/platform/table_write.h"
#include "dalang/text.h"
#include "sql/literals.h"

namespace dalang {
namespace {

constexpr std::string_view kElement = "dalang_element";

bool is_text(const Type& type) { return converts(type, TypeId::Text); }
bool is_local_instant(const Type& type) { return converts(type, TypeId::Timestamp); }

std::string cast_to(const std::string& value, const Type& type) {
  return fmt::format("CAST({} AS {})", value, type.sql());
}

std::string try_cast(const std::string& value, const Type& type) {
  return fmt::format("TRY_CAST({} AS {})", value, type.sql());
}

/// Rounding changes these, while another spelling of the number does not.
std::string significant_digits(const std::string& text) {
  return fmt::format("trim(regexp_replace({}, '[eE].*|[^0-9]', '', 'g'), '0')", text);
}

/// DuckDB would read `01/02/03` as a day of the year 1, and pass over `PM`, an offset and a seventh place.
std::string iso_pattern(const Type& type) {
  const int places = type == TypeId::TimestampNs ? 9 : 6;
  const std::string time = fmt::format(R"(\d\d?:\d\d(:\d\d(\.\d{{0,{}}}0*)?)?)", places);
  if (type == TypeId::Time) return R"(\s*)" + time + R"(\s*)";
  const std::string_view zone = type == TypeId::TimestampTz ? R"([+-][\d:]+|[a-z].*)" : "z|utc|[+-][0:]+";
  return fmt::format(R"((?i)\s*(\d{{4,}}[-/]\d\d?[-/]\d\d?( \(BC\))?([ T]{}\s*({})?)?|-?infinity)\s*)", time, zone);
}

/// Whether `result`, which is not NULL, is all that the text says.
std::string keeps_text(const std::string& text, const std::string& result, const Type& type) {
  if (type.is_number()) {
    const std::string printed = cast_to(result, TypeId::Text);
    return fmt::format("CASE WHEN {} = {} THEN TRUE ELSE {} = {} END", printed, text, significant_digits(printed),
                       significant_digits(text));
  }
  if (type == TypeId::Interval) return fmt::format(R"(NOT regexp_matches({}, '\.\d{{6}}0*[1-9]'))", text);
  if (!is_local_instant(type) && type != TypeId::TimestampTz && type != TypeId::Time) return "TRUE";
  std::string is_iso = fmt::format("regexp_full_match({}, {})", text, quote_text(iso_pattern(type)));
  if (!is_local_instant(type) || type == TypeId::Timestamp || type == TypeId::TimestampNs) return is_iso;
  return fmt::format("{} AND {} = {}", is_iso, try_cast(result, TypeId::Timestamp), try_cast(text, TypeId::Timestamp));
}

std::string constant_sql(const Value& value, const Type& type) {
  const std::string text = literal_sql(type == TypeId::Text ? std::get<std::string>(value) : value_text(value, type));
  return cast_to(text, type);
}

}  // namespace

bool widens(const Type& from, const Type& to) {
  if (from == TypeId::Date) return to == TypeId::Timestamp;
  if (!from.is_exact_number()) return from == TypeId::Float && to == TypeId::Double;
  const IntegerRange range = range_of(from);
  if (to == TypeId::Double) return from.is_integer() && from.fixed_bytes() <= int{sizeof(int32_t)};
  return to.is_exact_number() && to.scale() >= from.scale() && convert_exactly(range.min, from, to) &&
         convert_exactly(range.max, from, to);
}

ValueCasts::CheckedCast ValueCasts::cast(const std::string& value, const Type& from, const Type& to,
                                         const Field& column) const {
  const auto round_trip = [&] {
    const std::string result = try_cast(value, to);
    return CheckedCast{result, fmt::format("{} IS NOT DISTINCT FROM {}", try_cast(result, from), value)};
  };
  if (converts(from, to)) return {value};
  if (to == TypeId::Json) return {fmt::format("to_json({})", value)};
  if (is_text(to)) return {cast_to(value, TypeId::Text)};
  if (is_text(from) && is_plain_list(to)) {
    const Type texts = Type::list(TypeId::Text);
    return {cast(try_cast(value, texts), texts, to, column).result, try_cast(value, texts) + " IS NOT NULL"};
  }
  if (is_plain_list(from) && is_plain_list(to)) {
    const std::string element(kElement);
    const std::string stored = guarded(element, cast(element, from.children()[0], to.children()[0], column), column);
    return {stored == element ? value : fmt::format("list_transform({}, lambda {}: {})", value, element, stored)};
  }
  if (is_text(from) && !to.is_nested()) {
    const std::string text = cast_to(value, TypeId::Text);
    const std::string result = try_cast(text, to);
    return {result, fmt::format("{} IS NOT NULL AND {}", result, keeps_text(text, result, to))};
  }
  if (from == TypeId::TimestampTz && is_local_instant(to)) return {cast_to(value, TypeId::Timestamp)};
  if (is_local_instant(from) && to == TypeId::TimestampTz) {
    const std::string micros = cast_to(value, TypeId::Timestamp);
    return {cast_to(micros, to), from == TypeId::TimestampNs ? cast_to(micros, from) + " = " + value : ""};
  }
  if (from == TypeId::Boolean && to.is_number()) return {cast_to(value, TypeId::Int32)};
  if ((from.is_number() && to == TypeId::Boolean) || (from.is_nested() && to.is_nested())) return round_trip();
  return {value};
}

std::pair<std::string, std::string> ValueCasts::rejection(const Field& column) const {
  return unfit_value_message(printable(table_), printable(column.name), printable(column.type.sql()));
}

std::string ValueCasts::guarded(const std::string& value, const CheckedCast& cast, const Field& column) const {
  if (cast.check.empty()) return cast.result;
  const auto [before, after] = rejection(column);
  return fmt::format("CASE WHEN {} IS NULL THEN NULL WHEN {} THEN {} ELSE error({} || left({}, {}) || {}) END", value,
                     cast.check, cast.result, quote_text(before + "'"), cast_to(value, TypeId::Text), kShownCharacters,
                     quote_text("'" + after));
}

std::string ValueCasts::storable(const std::string& value, const BoundColumn& from, const Field& column) {
  const Type& type = from.field.type;
  if (type == TypeId::Null || (from.constant && is_null(*from.constant))) {
    return cast_to("NULL", is_text(column.type) ? TypeId::Text : column.type);
  }
  const CheckedCast plain = cast(value, type, column.type, column);
  if (!from.constant || plain.check.empty()) return guarded(value, plain, column);

  const CheckedCast constant = cast(constant_sql(*from.constant, type), type, column.type, column);
  if (!connection_) connection_ = database_.connect("UTC", {});
  if (connection_->rows("SELECT 1 WHERE " + constant.check).empty()) {
    const auto [before, after] = rejection(column);
    throw DataError(before + printable(shown_value(*from.constant, type)) + after);
  }
  return constant.result;
}

std::string ValueCasts::typed(const std::string& value, const BoundColumn& from, const Field& column) {
  const Type& type = from.field.type;
  const Type& to = column.type;
  if (type == to) return value;
  if (widens(type, to)) return cast_to(value, to);
  if (is_text(type) && is_text(to)) return cast_to(value, to);
  const bool keeps_type = converts(type, to) || (is_plain_list(type) && is_plain_list(to)) ||
                          (type == TypeId::TimestampTz && to != TypeId::Timestamp && is_local_instant(to));
  const std::string stored = storable(value, from, column);
  if (!keeps_type) return cast_to(stored, to);
  // Its text has all its digits.
  const std::string text = cast_to(stored, TypeId::Text);
  return guarded(text, cast(text, TypeId::Text, to, column), column);
}

}  // namespace dalang
