// Integers and decimals. SQLite's own operators turn an overflow into a float.
#include <fmt/format.h>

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

/// (decimal, its scale, the result's type): the next whole number in a direction, or towards zero.
template <int kDirection>
void whole(const Invocation& call) {
  const Int128 number = call.number(0);
  const Int128 unit = power_of_ten(static_cast<int>(call.integer(1)));
  call.give_number(number / unit + (number % unit * kDirection > 0 ? kDirection : 0), call.type(2));
}

/// (number, its scale, the digits to drop before the point, the result's type)
void round_tens(const Invocation& call) {
  const auto tens = static_cast<int>(call.integer(2));
  const Int128 unit = power_of_ten(static_cast<int>(call.integer(1)) + tens);
  const Type type = call.type(3);
  // A decimal always has the room. DuckDB wraps an integer around: in 64 bits, and then in its type's.
  Int128 moved = call.number(0) + (call.number(0) < 0 ? -unit : unit) / 2;
  if (type.is_integer()) moved = static_cast<int64_t>(moved);
  Int128 result = moved / unit * power_of_ten(tens);
  const IntegerRange range = range_of(type);
  if (!range.contains(result)) result += (range.max - range.min + 1) * (result < 0 ? 1 : -1);
  call.give_number(result, type);
}

void sign(const Invocation& call) { call.give_integer((call.number(0) > 0 ? 1 : 0) - (call.number(0) < 0 ? 1 : 0)); }
void exclusive_or(const Invocation& call) { call.give_integer(call.integer(0) ^ call.integer(1)); }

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
  registrar.scalar<whole<0>>("dl_trunc", 3);
  registrar.scalar<round_tens>("dl_round_tens", 4);
  registrar.scalar<sign>("dl_sign", 1);
  registrar.scalar<exclusive_or>("dl_xor", 2);
}

}  // namespace dalang::sqlite
