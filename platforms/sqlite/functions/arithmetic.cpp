// SQLite's own operators turn an overflow into a float, and NaN and a division by zero into NULL.
#include <fmt/format.h>

#include <cmath>

#include "functions.h"

namespace dalang::sqlite {
namespace {

/// Gives the result of an exact operation, whose last argument is the result's type.
void give_checked(const Invocation& call, int type_arg, std::string_view operation, bool overflowed, Int128 result) {
  const Type type = call.type(type_arg);
  if (overflowed || !range_of(type).contains(result)) {
    throw DataError(fmt::format("overflow in {} of {}. Cast an operand to a wider type.", operation, type.sql()));
  }
  call.give_number(result, type);
}

void add(const Invocation& call) {
  Int128 result = 0;
  const bool overflowed = __builtin_add_overflow(call.number(0), call.number(1), &result);
  give_checked(call, 2, "addition", overflowed, result);
}

void subtract(const Invocation& call) {
  Int128 result = 0;
  const bool overflowed = __builtin_sub_overflow(call.number(0), call.number(1), &result);
  give_checked(call, 2, "subtraction", overflowed, result);
}

void multiply(const Invocation& call) {
  Int128 result = 0;
  const bool overflowed = __builtin_mul_overflow(call.number(0), call.number(1), &result);
  give_checked(call, 2, "multiplication", overflowed, result);
}

template <bool kRemainder>
void divide(const Invocation& call) {
  const Int128 dividend = call.number(0);
  const Int128 divisor = call.number(1);
  if (divisor == 0) return;
  const Type type = call.type(2);
  const bool overflowed = divisor == -1 && type.is_integer() && dividend == range_of(type).min;
  give_checked(call, 2, "division", overflowed, overflowed ? 0 : kRemainder ? dividend % divisor : dividend / divisor);
}

void absolute(const Invocation& call) {
  Int128 result = call.number(0);
  const bool overflowed = result < 0 && __builtin_sub_overflow(Int128{0}, result, &result);
  give_checked(call, 1, "abs", overflowed, result);
}

/// (decimal, its scale, the result's type): the next whole number in a direction.
template <int kDirection>
void whole(const Invocation& call) {
  const Int128 number = call.number(0);
  const Int128 unit = power_of_ten(static_cast<int>(call.integer(1)));
  call.give_number(number / unit + (number % unit * kDirection > 0 ? kDirection : 0), call.type(2));
}

void add_real(const Invocation& call) { call.give_real(call.real(0) + call.real(1)); }
void subtract_real(const Invocation& call) { call.give_real(call.real(0) - call.real(1)); }
void multiply_real(const Invocation& call) { call.give_real(call.real(0) * call.real(1)); }
void divide_real(const Invocation& call) { call.give_real(call.real(0) / call.real(1)); }
void negate_real(const Invocation& call) { call.give_real(-call.real(0)); }
void absolute_real(const Invocation& call) { call.give_real(std::abs(call.real(0))); }
void floor_real(const Invocation& call) { call.give_real(std::floor(call.real(0))); }
void ceil_real(const Invocation& call) { call.give_real(std::ceil(call.real(0))); }

void round_real(const Invocation& call) {
  const double unit = std::pow(10.0, static_cast<double>(call.integer(1)));
  const double rounded = std::round(call.real(0) * unit) / unit;
  call.give_real(std::isfinite(rounded) ? rounded : call.real(0));
}

}  // namespace

void register_arithmetic(const Registrar& registrar) {
  registrar.scalar<add>("dl_add", 3);
  registrar.scalar<subtract>("dl_subtract", 3);
  registrar.scalar<multiply>("dl_multiply", 3);
  registrar.scalar<divide<false>>("dl_quotient", 3);
  registrar.scalar<divide<true>>("dl_remainder", 3);
  registrar.scalar<absolute>("dl_abs", 2);
  registrar.scalar<whole<-1>>("dl_floor", 3);
  registrar.scalar<whole<1>>("dl_ceil", 3);
  registrar.scalar<add_real>("dl_add_real", 2);
  registrar.scalar<subtract_real>("dl_subtract_real", 2);
  registrar.scalar<multiply_real>("dl_multiply_real", 2);
  registrar.scalar<divide_real>("dl_divide_real", 2);
  registrar.scalar<negate_real>("dl_negate_real", 1);
  registrar.scalar<absolute_real>("dl_abs_real", 1);
  registrar.scalar<floor_real>("dl_floor_real", 1);
  registrar.scalar<ceil_real>("dl_ceil_real", 1);
  registrar.scalar<round_real>("dl_round_real", 2);
}

}  // namespace dalang::sqlite
