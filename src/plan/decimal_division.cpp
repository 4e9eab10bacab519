#include "dalang/plan/decimal_division.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/multiprecision/cpp_int.hpp>

#include "dalang/error.h"

namespace dalang {
namespace {

/// Holds 39 digits that were scaled up by 76 more.
using WideUnsigned = boost::multiprecision::uint512_t;

UInt128 magnitude(Int128 number) { return number < 0 ? -static_cast<UInt128>(number) : static_cast<UInt128>(number); }

/// Divides magnitudes. Nothing if the result has more than 38 digits.
template <class Unsigned>
std::optional<UInt128> rounded_quotient(const Unsigned& dividend, const Unsigned& divisor, Rounding rounding) {
  Unsigned quotient = dividend / divisor;
  const Unsigned below = dividend - quotient * divisor;
  const Unsigned above = divisor - below;
  const bool tie_goes_up = rounding == Rounding::HalfUp || (quotient & 1U) != 0;
  const bool is_nearer_above = below > above || (below == above && tie_goes_up);
  if (below != 0 && rounding != Rounding::Down && (rounding == Rounding::Up || is_nearer_above)) ++quotient;
  if (quotient >= static_cast<UInt128>(power_of_ten(Type::kMaxDecimalWidth))) return std::nullopt;
  return static_cast<UInt128>(quotient);
}

/// The rounding of a magnitude that rounds the signed number as asked.
Rounding without_sign(Rounding rounding, bool negative) {
  if (rounding != Rounding::Floor && rounding != Rounding::Ceiling) return rounding;
  return (rounding == Rounding::Floor) == negative ? Rounding::Up : Rounding::Down;
}

std::optional<UInt128> scaled_quotient(UInt128 dividend, UInt128 divisor, int digits, Rounding rounding) {
  const int shift = std::abs(digits);
  const int first_shift = std::min(shift, Type::kMaxDecimalWidth);
  const auto factor = static_cast<UInt128>(power_of_ten(first_shift));
  UInt128 scaled = 0;
  if (shift == first_shift && !__builtin_mul_overflow(digits < 0 ? divisor : dividend, factor, &scaled)) {
    return digits < 0 ? rounded_quotient(dividend, scaled, rounding) : rounded_quotient(scaled, divisor, rounding);
  }
  WideUnsigned wide_dividend = dividend;
  WideUnsigned wide_divisor = divisor;
  (digits < 0 ? wide_divisor : wide_dividend) *=
      WideUnsigned(factor) * static_cast<UInt128>(power_of_ten(shift - first_shift));
  return rounded_quotient(wide_dividend, wide_divisor, rounding);
}

}  // namespace

std::optional<Rounding> rounding_from_name(std::string_view name) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"half_up", "half_even", "down", "up", "floor", "ceiling"});
  const auto* found = std::ranges::find(kNames, name);
  return found != kNames.end() ? std::optional(static_cast<Rounding>(found - kNames.begin())) : std::nullopt;
}

Int128 divide_decimals(ScaledNumber dividend, ScaledNumber divisor, int scale, Rounding rounding) {
  if (divisor.unscaled == 0) {
    throw DataError("division by zero in decimal_div. To get NULL, write the divisor as nullif(divisor, 0).");
  }
  const bool negative = (dividend.unscaled < 0) != (divisor.unscaled < 0);
  const auto quotient = scaled_quotient(magnitude(dividend.unscaled), magnitude(divisor.unscaled),
                                        scale + divisor.scale - dividend.scale, without_sign(rounding, negative));
  if (!quotient) {
    throw DataError(fmt::format("overflow in decimal_div: {} / {} does not fit DECIMAL(38,{}).",
                                decimal_text(dividend.unscaled, dividend.scale),
                                decimal_text(divisor.unscaled, divisor.scale), scale));
  }
  return negative ? -static_cast<Int128>(*quotient) : static_cast<Int128>(*quotient);
}

}  // namespace dalang
