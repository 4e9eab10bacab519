#include "sqlgen/integer_ranges.h"

#include "dalang/plan/effects.h"

namespace dalang {
namespace {

/// Keys and offsets of so many digits add up within 64 bits.
constexpr int kMostDigits = 18;
/// Where an infinite date is put: further from all others than an offset reaches.
constexpr Int128 kFarDay = Int128{1} << 40;

ExprPtr integer(Int128 value) { return make_literal(value, TypeId::Int64); }

ExprPtr day_number(const ExprPtr& date) {
  const auto day = [](Int128 number) { return make_literal(number, TypeId::Date); };
  return make_call(
      "case", TypeId::Int64,
      {make_test("=", {date, day(kInfiniteDate)}), integer(kFarDay), make_test("=", {date, day(-kInfiniteDate)}),
       integer(-kFarDay), make_call("-", TypeId::Int64, {date, day(0)})});
}

std::optional<Int128> days_in(const Expr& offset) {
  if (const auto* interval = offset.constant<Interval>()) {
    return interval->months == 0 && interval->micros == 0 ? std::optional<Int128>(interval->days) : std::nullopt;
  }
  const auto* days = offset.constant<Int128>();
  return days != nullptr && offset.type == TypeId::Int32 ? std::optional(*days) : std::nullopt;
}

ExprPtr unscaled(const ExprPtr& decimal) {
  const int scale = decimal->type.scale();
  const ExprPtr unit = make_literal(power_of_ten(scale), Type::decimal(scale + 1, 0));
  return make_cast(make_call("*", Type::decimal(Type::kMaxDecimalWidth, scale), {decimal, unit}), TypeId::Int64);
}

std::optional<Int128> units_in(const Expr& offset, int scale) {
  const auto* units = offset.constant<Int128>();
  if (units == nullptr || !offset.type.is_exact_number() || offset.type.scale() > scale) return std::nullopt;
  const int digits = scale - offset.type.scale();
  if (*units < 0 || *units >= power_of_ten(kMostDigits - digits)) return std::nullopt;
  return *units * power_of_ten(digits);
}

}  // namespace

std::optional<WindowCall> with_integer_range(WindowCall window) {
  Frame& frame = window.frame;
  if (frame.unit != Frame::Unit::Range || (!frame.start.offset && !frame.end.offset)) return std::nullopt;
  ExprPtr& key = window.order.at(0).expr;
  if (key->as<Cast>() != nullptr && key->type == TypeId::Timestamp && key->args[0]->type == TypeId::Date) {
    key = ExprPtr(key->args[0]);
  }
  // No offset moves an infinite date, so DuckDB finds its peers even in a frame that lies wholly to one side of it.
  const bool surrounds =
      frame.start.kind != FrameBound::Kind::Following && frame.end.kind != FrameBound::Kind::Preceding;
  const bool is_date = key->type == TypeId::Date && surrounds && !is_volatile(*key);
  if (!is_date && (key->type.id() != TypeId::Decimal || key->type.width() > kMostDigits)) return std::nullopt;

  for (FrameBound* edge : {&frame.start, &frame.end}) {
    if (!edge->offset) continue;
    const auto count = is_date ? days_in(*edge->offset) : units_in(*edge->offset, key->type.scale());
    if (!count) return std::nullopt;
    edge->offset = integer(*count);
  }
  key = is_date ? day_number(key) : unscaled(key);
  return window;
}

}  // namespace dalang
