// Floating point. SQLite's own operators and functions turn NaN, a zero divisor and a bad argument into NULL.
#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "functions.h"

namespace dalang::sqlite {
namespace {

constexpr double kHalfTurn = 180;

template <auto operation>
void unary(const Invocation& call) {
  call.give_real(operation(call.real(0)));
}

template <auto operation>
void binary(const Invocation& call) {
  call.give_real(operation(call.real(0), call.real(1)));
}

double root_arg(double x) {
  if (x < 0) throw DataError("cannot take the square root of a negative number");
  return x;
}

double logarithm_arg(double x) {
  if (x <= 0) throw DataError(fmt::format("cannot take the logarithm of {}", x == 0 ? "zero" : "a negative number"));
  return x;
}

double angle_arg(double x) {
  if (std::isinf(x)) throw DataError("an infinite angle is out of range");
  return x;
}

double ratio_arg(double x) {
  if (std::abs(x) > 1) throw DataError("asin and acos are undefined outside [-1,1]");
  return x;
}

double logarithm(double base, double x) {
  const double divisor = std::log10(logarithm_arg(base));
  if (divisor == 0) throw DataError("division by zero in a logarithm to the base 1");
  return std::log10(logarithm_arg(x)) / divisor;
}

double rounded(double x, double digits) {
  const double unit = std::pow(10.0, std::abs(digits));
  const double result = digits < 0 ? std::round(x / unit) * unit : std::round(x * unit) / unit;
  if (std::isfinite(result)) return result;
  return digits < 0 ? 0 : x;
}

void quotient(const Invocation& call) {
  if (call.real(1) != 0) call.give_real(call.real(0) / call.real(1));
}

void sign(const Invocation& call) { call.give_integer((call.real(0) > 0 ? 1 : 0) - (call.real(0) < 0 ? 1 : 0)); }
void is_infinite(const Invocation& call) { call.give_boolean(std::isinf(call.real(0))); }
void is_finite(const Invocation& call) { call.give_boolean(std::isfinite(call.real(0))); }
void random(const Invocation& call) { call.give_real(call.state().random()); }

}  // namespace

void register_reals(const Registrar& registrar) {
  registrar.scalar<binary<[](double a, double b) { return a + b; }>>("dl_add_real", 2);
  registrar.scalar<binary<[](double a, double b) { return a - b; }>>("dl_subtract_real", 2);
  registrar.scalar<binary<[](double a, double b) { return a * b; }>>("dl_multiply_real", 2);
  registrar.scalar<binary<[](double a, double b) { return a / b; }>>("dl_divide_real", 2);
  registrar.scalar<binary<[](double a, double b) { return std::fmod(a, b); }>>("dl_remainder_real", 2);
  registrar.scalar<binary<[](double a, double b) { return std::pow(a, b); }>>("dl_power", 2);
  registrar.scalar<binary<[](double a, double b) { return std::atan2(a, b); }>>("dl_atan2", 2);
  registrar.scalar<binary<logarithm>>("dl_log", 2);
  registrar.scalar<binary<rounded>>("dl_round_real", 2);
  registrar.scalar<quotient>("dl_quotient_real", 2);
  registrar.scalar<unary<[](double x) { return static_cast<float>(x); }>>("dl_float", 1);
  registrar.scalar<unary<[](double x) { return -x; }>>("dl_negate_real", 1);
  registrar.scalar<unary<[](double x) { return std::abs(x); }>>("dl_abs_real", 1);
  registrar.scalar<unary<[](double x) { return std::floor(x); }>>("dl_floor_real", 1);
  registrar.scalar<unary<[](double x) { return std::ceil(x); }>>("dl_ceil_real", 1);
  registrar.scalar<unary<[](double x) { return std::trunc(x); }>>("dl_trunc_real", 1);
  registrar.scalar<unary<[](double x) { return std::sqrt(root_arg(x)); }>>("dl_sqrt", 1);
  registrar.scalar<unary<[](double x) { return std::cbrt(x); }>>("dl_cbrt", 1);
  registrar.scalar<unary<[](double x) { return std::exp(x); }>>("dl_exp", 1);
  registrar.scalar<unary<[](double x) { return std::log(logarithm_arg(x)); }>>("dl_ln", 1);
  registrar.scalar<unary<[](double x) { return std::log10(logarithm_arg(x)); }>>("dl_log10", 1);
  registrar.scalar<unary<[](double x) { return std::log2(logarithm_arg(x)); }>>("dl_log2", 1);
  registrar.scalar<unary<[](double x) { return std::sin(angle_arg(x)); }>>("dl_sin", 1);
  registrar.scalar<unary<[](double x) { return std::cos(angle_arg(x)); }>>("dl_cos", 1);
  registrar.scalar<unary<[](double x) { return std::tan(angle_arg(x)); }>>("dl_tan", 1);
  registrar.scalar<unary<[](double x) { return std::asin(ratio_arg(x)); }>>("dl_asin", 1);
  registrar.scalar<unary<[](double x) { return std::acos(ratio_arg(x)); }>>("dl_acos", 1);
  registrar.scalar<unary<[](double x) { return std::atan(x); }>>("dl_atan", 1);
  registrar.scalar<unary<[](double x) { return x * (kHalfTurn / std::numbers::pi); }>>("dl_degrees", 1);
  registrar.scalar<unary<[](double x) { return x * (std::numbers::pi / kHalfTurn); }>>("dl_radians", 1);
  registrar.scalar<sign>("dl_sign_real", 1);
  registrar.scalar<is_infinite>("dl_isinf", 1);
  registrar.scalar<is_finite>("dl_isfinite", 1);
  registrar.volatile_scalar<random>("dl_random", 0);
}

}  // namespace dalang::sqlite
