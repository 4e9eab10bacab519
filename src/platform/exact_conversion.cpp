#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "dalang/platform/table_write.h"
#include "dalang/text.h"

namespace dalang {
namespace {

/// The fewest digits that identify a float, without an exponent. They are what it prints as.
std::string digits_of(double real, const Type& type) {
  std::array<char, 400> buffer{};  // The least double has 324 places.
  const auto write = [&](auto number) {
    return std::string(buffer.data(),
                       std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::fixed).ptr);
  };
  return type == TypeId::Float ? write(static_cast<float>(real)) : write(real);
}

double nearest(const std::string& digits, const Type& type) {
  const auto read = [&](auto number) -> double {
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return number;
  };
  return type == TypeId::Float ? read(0.0F) : read(0.0);
}

std::optional<Value> within(std::optional<Int128> number, const Type& type) {
  return number && range_of(type).contains(*number) ? std::optional<Value>(*number) : std::nullopt;
}

std::optional<Value> from_exact(Int128 number, int scale, const Type& to) {
  if (to.is_floating()) {
    const double real = nearest(decimal_text(number, scale), to);
    return parse_decimal(digits_of(real, to), scale) == number ? std::optional<Value>(real) : std::nullopt;
  }
  if (scale > to.scale() && number % power_of_ten(scale - to.scale()) != 0) return {};
  return within(rescale(number, scale, to.scale()), to);
}

std::optional<Value> from_floating(double real, const Type& from, const Type& to) {
  if (!to.is_floating()) return within(parse_decimal(digits_of(real, from), to.scale()), to);
  if (to == TypeId::Double || !std::isfinite(real)) return real;
  if (std::abs(real) > std::numeric_limits<float>::max()) return {};
  const auto narrow = static_cast<float>(real);
  std::array<char, 32> buffer{};
  const char* end = std::to_chars(buffer.begin(), buffer.end(), narrow, std::chars_format::scientific).ptr;
  if (narrow == real || nearest({buffer.cbegin(), end}, from) == real) return double{narrow};
  return {};
}

Int128 nanos_per_tick(const Type& type) {
  switch (type.id()) {
    case TypeId::Date:
      return Int128{kMicrosPerDay} * 1000;
    case TypeId::TimestampS:
      return 1'000'000'000;
    case TypeId::TimestampMs:
      return 1'000'000;
    case TypeId::TimestampNs:
      return 1;
    default:
      return 1000;
  }
}

std::optional<Value> from_instant(Int128 ticks, const Type& from, const Type& to) {
  const auto infinity = [](const Type& type) {
    return Int128{type == TypeId::Date ? kInfiniteDate : kInfiniteTimestamp};
  };
  if (ticks == infinity(from)) return infinity(to);
  if (ticks == -infinity(from)) return -infinity(to);
  const Int128 nanos = ticks * nanos_per_tick(from);
  const Int128 converted = nanos / nanos_per_tick(to);
  if (nanos % nanos_per_tick(to) != 0 || converted >= infinity(to) || converted <= -infinity(to)) return {};
  return converted;
}

bool is_uuid(std::string_view text) {
  constexpr std::string_view kShape = "00000000-0000-0000-0000-000000000000";
  return std::ranges::equal(
      text, kShape, [](unsigned char c, char shape) { return shape == '-' ? c == '-' : std::isxdigit(c) != 0; });
}

std::optional<Value> from_text(const std::string& text, const Type& to) {
  if (to == TypeId::Uuid && !is_uuid(text)) return {};
  if (to.id() == TypeId::Enum && std::ranges::find(to.names(), text) == to.names().end()) return {};
  return text;
}

}  // namespace

std::optional<Value> convert_exactly(const Value& value, const Type& from, const Type& to) {
  if (from == to) return value;
  if (from.is_exact_number())
    return to.is_number() ? from_exact(std::get<Int128>(value), from.scale(), to) : std::nullopt;
  if (from.is_floating()) return to.is_number() ? from_floating(std::get<double>(value), from, to) : std::nullopt;
  if (!converts(from, to)) return {};
  if (const auto* text = std::get_if<std::string>(&value)) return from_text(*text, to);
  return from_instant(std::get<Int128>(value), from, to);
}

bool converts(const Type& from, const Type& to) {
  const auto is_text = [](const Type& type) { return type.carrier() == TypeId::Text && type.id() != TypeId::Other; };
  // Without TimestampTz, whose instant would depend on a time zone.
  const auto is_instant = [](const Type& type) {
    return type == TypeId::Date || (type.id() >= TypeId::Timestamp && type.id() <= TypeId::TimestampNs);
  };
  return from == to || (from.is_number() && to.is_number()) || (is_text(from) && is_text(to)) ||
         (is_instant(from) && is_instant(to));
}

}  // namespace dalang
