#include "exact_cast.h"

#include <fmt/format.h>

#include "dalang/text.h"

namespace dalang::duck {
namespace {

/// SQL for a converted value, and for whether that is the same value. Neither fails.
struct Attempt {
  std::string value;
  std::string is_exact;
};

std::string tried(const std::string& value, const Type& type) {
  return fmt::format("TRY_CAST({} AS {})", value, type.sql());
}

/// The fewest digits that identify a float. Where floats are whole, they are all of its digits.
std::string digits_of(const std::string& real, const Type& type) {
  const int bits = type == TypeId::Float ? std::numeric_limits<float>::digits : std::numeric_limits<double>::digits;
  return fmt::format("CASE WHEN {0} = 0 OR abs({0}) >= {1} THEN {2} ELSE {3} END", real, int64_t{1} << bits,
                     tried(tried(tried(real, TypeId::Double), TypeId::Int128), TypeId::Text),
                     tried(real, TypeId::Text));
}

/// A cast of a decimal divides, and so may miss the nearest float.
std::string nearest(const std::string& number, const Type& type) { return tried(tried(number, TypeId::Text), type); }

Attempt number_cast(const std::string& value, const Type& from, const Type& to) {
  const auto checked = [&](std::string converted, const std::string& back) {
    return Attempt{std::move(converted), fmt::format("{} = {}", back, value)};
  };
  if (from.is_exact_number() && to.is_exact_number()) return checked(tried(value, to), tried(tried(value, to), from));
  if (from.is_exact_number()) return checked(nearest(value, to), tried(digits_of(nearest(value, to), to), from));
  if (to.is_exact_number()) {
    const std::string number = tried(digits_of(value, from), to);
    return checked(number, nearest(number, from));
  }
  const std::string real = tried(value, to);
  if (to == TypeId::Double) return {real, "true"};
  return {real,
          fmt::format("({1} = {0} OR {2} = {3})", value, tried(real, from), tried(digits_of(real, to), from), value)};
}

/// DuckDB lacks some of the casts between units, and TRY_CAST does not catch all their overflows.
Attempt instant_cast(const std::string& value, const Type& from, const Type& to) {
  const auto cast = [](const std::string& instant, const Type& type) {
    return fmt::format("TRY(CAST(CAST({} AS TIMESTAMP) AS {}))", instant, type.sql());
  };
  return {cast(value, to), fmt::format("{} = {}", cast(cast(value, to), from), value)};
}

Attempt text_cast(const std::string& value, const Type& to) {
  const std::string text = tried(value, TypeId::Text);
  if (to == TypeId::Json) return {tried(text, to), fmt::format("json_valid({})", text)};
  if (to != TypeId::Uuid) return {tried(text, to), tried(text, to) + " IS NOT NULL"};
  return {tried(text, to), fmt::format("{} = lower({})", tried(tried(text, to), TypeId::Text), text)};
}

Attempt scalar_cast(const std::string& value, const Type& from, const Type& to) {
  if (!converts(from, to)) return {tried("NULL", to), "false"};
  if (from.is_number()) return number_cast(value, from, to);
  return from.carrier() == TypeId::Text ? text_cast(value, to) : instant_cast(value, from, to);
}

std::string checked_cast(const std::string& value, const Type& from, const Type& to,
                         const std::pair<std::string, std::string>& rejection) {
  if (from == to) return value;
  if (from == TypeId::Null) return tried("NULL", to);
  if (from.id() == TypeId::List) {
    return fmt::format("list_transform({}, lambda dalang_element: {})", value,
                       checked_cast("dalang_element", from.children()[0], to.children()[0], rejection));
  }
  const Attempt attempt = scalar_cast(value, from, to);
  const std::string text = tried(value, TypeId::Text);
  const std::string shown =
      from.carrier() != TypeId::Text
          ? text
          : fmt::format("'''' || left({0}, {1}) || if(length({0}) > {1}, '''...', '''')", text, kShownCharacters);
  return fmt::format("CASE WHEN {} IS NULL OR {} THEN {} ELSE error({} || {} || {}) END", value, attempt.is_exact,
                     attempt.value, quote_text(rejection.first), shown, quote_text(rejection.second));
}

}  // namespace

std::string exact_cast(const std::string& value, const Type& from, const CheckedWrite& write, size_t column) {
  const Type& to = write.columns[column].target.type;
  return checked_cast(value, from, to, write.rejection(column, to.sql()));
}

}  // namespace dalang::duck
