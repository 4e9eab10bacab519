// Values on their way into their forms, and from one type to another.
#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "../stored.h"
#include "calendar.h"

namespace dalang::sqlite {
namespace {

/// (stored value, declared type, the column's name)
void read_stored(const Invocation& call) {
  sqlite3_value* value = call.value(0);
  const Type type = call.type(1);
  if (type.id() == TypeId::Double) {
    if (const auto real = stored_real(value)) return call.give_real(*real);
  } else if (type.id() == TypeId::Text) {
    if (const auto text = stored_bytes(value, type)) return call.give_text(*text);
  } else if (type.id() == TypeId::Blob) {
    if (const auto bytes = stored_bytes(value, type)) return call.give_blob(*bytes);
  } else if (const auto number = stored_number(value, type)) {
    return call.give_number(*number, type);
  }
  reject_stored(value, type, call.text(2));
}

void read_bytes(const Invocation& call) { call.give_blob(any_bytes(call.value(0))); }

/// SQLite does not promise to read a literal as the nearest double.
void real_literal(const Invocation& call) {
  const std::string_view text = call.text(0);
  double real = 0;
  std::from_chars(text.data(), text.data() + text.size(), real);
  call.give_real(real);
}

/// Rounds ties away from zero.
std::optional<Int128> decimal_from(double real, const Type& from, const Type& to) {
  const double rounded = std::round(real * static_cast<double>(power_of_ten(to.scale())));
  if (std::isnan(real) || std::abs(rounded) >= static_cast<double>(power_of_ten(to.width()))) return {};
  return static_cast<Int128>(from == TypeId::Float ? static_cast<float>(rounded) : rounded);
}

/// Rounds ties to even. DuckDB checks the range before that, so a number that is rounded past the end wraps around.
std::optional<Int128> integer_from(double real, const Type& to) {
  const IntegerRange range = range_of(to);
  const auto limit = static_cast<double>(static_cast<UInt128>(range.max) + 1);
  const bool too_low = to == TypeId::Int128 ? real <= -limit : real < static_cast<double>(range.min);
  if (std::isnan(real) || real >= limit || too_low) return {};
  return std::nearbyint(real) == limit ? range.min : static_cast<Int128>(std::nearbyint(real));
}

std::optional<Int128> instant_from_date(int64_t days) {
  if (std::abs(days) == kInfiniteDate) return days > 0 ? kInfiniteTimestamp : -kInfiniteTimestamp;
  int64_t micros = 0;
  return __builtin_mul_overflow(days, kMicrosPerDay, &micros) ? std::nullopt : std::optional<Int128>(micros);
}

int64_t date_from_instant(int64_t micros) {
  if (std::abs(micros) == kInfiniteTimestamp) return micros > 0 ? kInfiniteDate : -kInfiniteDate;
  return floor_divide(micros, kMicrosPerDay);
}

std::optional<Int128> cast_to_number(const Invocation& call, const Type& from, const Type& to) {
  if (from.is_floating() && to == TypeId::Boolean) return call.real(0) != 0 ? 1 : 0;
  if (from.is_floating())
    return to.is_integer() ? integer_from(call.real(0), to) : decimal_from(call.real(0), from, to);
  if (to == TypeId::Time) {
    if (is_infinite_instant(call.integer(0))) return {};
    return floor_remainder(call.integer(0), kMicrosPerDay);
  }
  if (from.id() == TypeId::Date) return instant_from_date(call.integer(0));
  if (to.id() == TypeId::Date) return date_from_instant(call.integer(0));
  if (to.id() == TypeId::Boolean) return call.number(0) != 0 ? 1 : 0;
  const auto number = rescale(call.number(0), from.scale(), to.scale());
  return number && range_of(to).contains(*number) ? number : std::nullopt;
}

/// With the roundings of DuckDB's cast.
float number_to_float(Int128 number, const Type& type) {
  constexpr Int128 kExact = Int128{1} << std::numeric_limits<float>::digits;
  const bool by_double = form_of(type) == Form::Wide && type != TypeId::UInt64;
  const auto narrow = [&](Int128 part) {
    return by_double ? static_cast<float>(decimal_to_double(part, 0)) : static_cast<float>(part);
  };
  const Int128 unit = power_of_ten(type.scale());
  const auto divisor = static_cast<float>(static_cast<double>(unit));
  if (number >= -kExact && number <= kExact) return narrow(number) / divisor;
  return narrow(number / unit) + narrow(number % unit) / divisor;
}

/// Nothing if a finite number is too great.
std::optional<float> cast_to_float(const Invocation& call, const Type& from) {
  if (!from.is_floating()) return number_to_float(call.number(0), from);
  const auto narrow = static_cast<float>(call.real(0));
  return std::isinf(narrow) && !std::isinf(call.real(0)) ? std::nullopt : std::optional(narrow);
}

/// (value, its type, the new type), for the pairs of types that the dialect allows.
template <bool kNullOnFailure>
void cast(const Invocation& call) {
  const Type from = call.type(1);
  const Type to = call.type(2);
  if (to.id() == TypeId::Double) return call.give_real(decimal_to_double(call.number(0), from.scale()));
  if (to.id() == TypeId::Float) {
    if (const auto real = cast_to_float(call, from)) return call.give_real(*real);
  } else if (const auto number = cast_to_number(call, from, to)) {
    return call.give_number(*number, to);
  }
  if (kNullOnFailure) return;
  const Value value = from.is_floating() ? Value(call.real(0)) : Value(call.number(0));
  throw DataError(fmt::format("cannot cast {} to {}: it is out of range", value_text(value, from), to.sql()));
}

}  // namespace

void register_conversions(const Registrar& registrar) {
  registrar.scalar<read_stored>("dl_read", 3);
  registrar.scalar<read_bytes>("dl_bytes", 1);
  registrar.scalar<real_literal>("dl_real", 1);
  registrar.scalar<cast<false>>("dl_cast", 3);
  registrar.scalar<cast<true>>("dl_try_cast", 3);
}

}  // namespace dalang::sqlite
