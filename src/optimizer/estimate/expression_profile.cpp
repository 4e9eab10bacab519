#include "optimizer/estimate/expression_profile.h"

#include <algorithm>
#include <cmath>

#include "optimizer/estimate/distribution.h"

namespace dalang {
namespace {

constexpr double kDaysPerYear = 365.2425;
constexpr auto kDay = static_cast<double>(kMicrosPerDay);

struct Bounds {
  double min;
  double max;
};

bool is_instant(const Type& type) { return type == TypeId::Timestamp || type == TypeId::TimestampTz; }

/// The bounds of a date or a timestamp, in days.
std::optional<Bounds> days_of(const ColumnProfile& column, const Type& type) {
  constexpr double kMostDays = 1e8;
  if (!column.min || !column.max || !(type == TypeId::Date || is_instant(type))) return std::nullopt;
  const double unit = type == TypeId::Date ? 1 : kDay;
  const Bounds days{*column.min / unit, *column.max / unit};
  return days.min > -kMostDays && days.max < kMostDays ? std::optional(days) : std::nullopt;
}

std::optional<Bounds> from_days(Bounds days, const Type& type) {
  if (type == TypeId::Date) return Bounds{std::floor(days.min), std::floor(days.max)};
  return is_instant(type) ? std::optional(Bounds{days.min * kDay, days.max * kDay}) : std::nullopt;
}

/// The days in one of the units of `date_trunc`.
std::optional<double> truncated_days(const Expr& expr) {
  static const std::map<std::string, double, std::less<>> units = {
      {"year", kDaysPerYear}, {"quarter", kDaysPerYear / 4}, {"month", kDaysPerYear / 12}, {"week", 7}, {"day", 1},
      {"hour", 1.0 / 24},     {"minute", 1.0 / 1440}};
  const auto* unit = expr.calls("date_trunc") ? expr.args[0]->constant<std::string>() : nullptr;
  const auto found = unit != nullptr ? units.find(*unit) : units.end();
  return found != units.end() ? std::optional(found->second) : std::nullopt;
}

/// The values that a part of a date or a time can have.
std::optional<Bounds> calendar_bounds(const Expr& expr) {
  static const std::map<std::string, Bounds, std::less<>> parts = {
      {"quarter", {1, 4}}, {"month", {1, 12}}, {"week", {1, 53}},   {"day", {1, 31}},   {"dayofweek", {0, 6}},
      {"isodow", {1, 7}},  {"hour", {0, 23}},  {"minute", {0, 59}}, {"second", {0, 59}}};
  if (expr.as<Call>() == nullptr || expr.args.size() != 1 || expr.args[0]->type == TypeId::Interval)
    return std::nullopt;
  const auto found = parts.find(expr.as<Call>()->function);
  return found != parts.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Bounds> temporal_bounds(const Expr& expr, const std::vector<ColumnProfile>& args) {
  if (const auto unit = truncated_days(expr)) {
    const auto days = days_of(args[1], expr.args[1]->type);
    return days ? from_days({days->min - *unit, days->max}, expr.type) : std::nullopt;
  }
  const auto days = days_of(args[0], expr.args[0]->type);
  if (!days) return std::nullopt;
  if (expr.as<Cast>() != nullptr) return from_days(*days, expr.type);
  if (expr.calls("year")) {
    const auto year = [](double day) {
      return static_cast<double>(civil_from_days(std::llround(std::floor(day))).year);
    };
    return Bounds{year(days->min), year(days->max)};
  }
  const auto* interval = args.size() == 2 ? expr.args[1]->constant<Interval>() : nullptr;
  if (interval == nullptr || !(expr.calls("+") || expr.calls("-"))) return std::nullopt;
  const double length =
      interval->months * kDaysPerYear / 12 + interval->days + static_cast<double>(interval->micros) / kDay;
  const double shift = expr.calls("+") ? length : -length;
  return from_days({days->min + shift, days->max + shift}, expr.type);
}

std::optional<Bounds> arithmetic_bounds(const Expr& expr, const std::vector<ColumnProfile>& args) {
  const auto countable = [](const ExprPtr& arg) { return arg->type.is_number() || arg->type == TypeId::Date; };
  if (!std::ranges::all_of(expr.args, countable) || is_instant(expr.type)) return std::nullopt;
  if (expr.calls("%") && args[1].min > 0 && expr.type.is_integer()) {
    return Bounds{args[0].min.value_or(0) < 0 ? 1 - *args[1].max : 0, *args[1].max - 1};
  }
  if (std::ranges::any_of(args, [](const ColumnProfile& arg) { return !arg.min || !arg.max; })) return std::nullopt;
  const Bounds a{*args.front().min, *args.front().max};
  const Bounds b{*args.back().min, *args.back().max};
  const auto among = [](std::initializer_list<double> corners) { return Bounds{std::min(corners), std::max(corners)}; };
  if (expr.calls("negate")) return Bounds{-a.max, -a.min};
  if (expr.calls("floor")) return Bounds{std::floor(a.min), std::floor(a.max)};
  if (expr.calls("round") || expr.calls("ceil")) return Bounds{std::floor(a.min), std::ceil(a.max)};
  if (args.size() != 2) return std::nullopt;
  if (expr.calls("+")) return Bounds{a.min + b.min, a.max + b.max};
  if (expr.calls("-")) return Bounds{a.min - b.max, a.max - b.min};
  if (expr.calls("*")) return among({a.min * b.min, a.min * b.max, a.max * b.min, a.max * b.max});
  if ((expr.calls("/") || expr.calls("//")) && (b.min > 0 || b.max < 0)) {
    return among({a.min / b.min, a.min / b.max, a.max / b.min, a.max / b.max});
  }
  return std::nullopt;
}

/// The arguments are taken as independent.
std::optional<Moments> arithmetic_moments(const Expr& expr, const std::vector<ColumnProfile>& args) {
  if (args.size() != 2 || !(expr.calls("+") || expr.calls("-") || expr.calls("*") || expr.calls("/"))) return {};
  const auto a = moments_of(args[0]);
  const auto b = moments_of(args[1]);
  // An even spread stays even when it is only shifted or scaled.
  if (!a || !b || (!args[0].moments && !args[1].moments && (a->variance == 0 || b->variance == 0))) return {};
  if (expr.calls("+")) return Moments{a->mean + b->mean, a->variance + b->variance};
  if (expr.calls("-")) return Moments{a->mean - b->mean, a->variance + b->variance};
  if (expr.calls("*")) {
    return Moments{a->mean * b->mean,
                   a->variance * b->variance + a->variance * b->mean * b->mean + b->variance * a->mean * a->mean};
  }
  if (b->variance > 0 || b->mean == 0) return {};
  return Moments{a->mean / b->mean, a->variance / (b->mean * b->mean)};
}

/// CASE and COALESCE give the value of one of their arguments.
void choose_among(const Expr& expr, const std::vector<ColumnProfile>& args, ColumnProfile& result) {
  result.distinct = 0;
  result.measured = true;
  result.null_fraction = args.back().null_fraction / 2;
  Bounds all{INFINITY, -INFINITY};
  for (size_t i = 0; i < args.size(); ++i) {
    const bool is_condition = expr.calls("case") && i % 2 == 0 && i + 1 < args.size();
    if (is_condition || args[i].null_fraction >= 1) continue;
    result.distinct += args[i].distinct;
    result.measured &= args[i].measured;
    all = {std::min(all.min, args[i].min.value_or(-INFINITY)), std::max(all.max, args[i].max.value_or(INFINITY))};
  }
  if (!std::isfinite(all.max - all.min)) return;
  result.min = all.min;
  result.max = all.max;
}

/// Lowers the number of values where the function is known to map many to few.
void bound_distinct(const Expr& expr, const std::vector<ColumnProfile>& args, ColumnProfile& result) {
  constexpr double kUsualYears = 50;
  const auto at_most = [&](double values) {
    result.measured |= values <= result.distinct;
    result.distinct = std::min(result.distinct, values);
  };
  const auto unit = truncated_days(expr);
  if (const auto days = unit ? days_of(args[1], expr.args[1]->type) : std::nullopt) {
    at_most((days->max - days->min) / *unit + 1);
  } else if (expr.type == TypeId::Boolean) {
    at_most(2);
  } else if (result.min && is_discrete(expr.type)) {
    at_most(*result.max - *result.min + 1);
  } else if (expr.calls("year")) {
    at_most(kUsualYears);
  } else if (expr.calls("substring") || expr.calls("left") || expr.calls("date_trunc")) {
    const double guess = std::max(20.0, std::sqrt(result.distinct) / 4);
    result.measured &= result.distinct <= guess;
    result.distinct = std::min(result.distinct, guess);
  }
}

ColumnProfile literal_profile(const Expr& expr) {
  ColumnProfile result{.measured = true, .bytes = default_bytes(expr.type)};
  if (is_null(expr.as<Literal>()->value)) result.null_fraction = 1;
  const auto point = point_of(expr);
  if (const auto* position = point ? std::get_if<double>(&*point) : nullptr) result.min = result.max = *position;
  return result;
}

}  // namespace

bool is_discrete(const Type& type) { return type.is_integer() || type == TypeId::Date; }

const Expr& without_casts(const Expr& expr) {
  if (expr.as<Cast>() == nullptr) return expr;
  const Type& from = expr.args[0]->type;
  const bool rounds = expr.type.is_exact_number() && (from.is_floating() || from.scale() > expr.type.scale());
  const bool same =
      (from.is_number() && expr.type.is_number() && !rounds) || (is_instant(from) && is_instant(expr.type));
  return same ? without_casts(*expr.args[0]) : expr;
}

std::optional<Moments> moments_of(const ColumnProfile& column) {
  if (column.moments) return column.moments;
  const bool whole = column.distribution && column.to.rows - column.from.rows >= 1;
  if (const auto known = whole ? column.distribution->moments() : std::nullopt) return known;
  if (!column.min || !column.max) return std::nullopt;
  const double width = *column.max - *column.min;
  return Moments{*column.min + width / 2, width * width / 12};
}

ColumnProfile profile_of(const Expr& outer, const ColumnProfiles& columns, double rows) {
  const Expr& expr = without_casts(outer);
  if (const auto* ref = expr.as<ColumnRef>()) {
    ColumnProfile same = columns.at(ref->id);
    if (&expr != &outer) same.bytes = default_bytes(outer.type);
    return same;
  }
  if (expr.as<Literal>() != nullptr) return literal_profile(expr);

  std::vector<ColumnProfile> args;
  ColumnProfile result{.measured = true, .bytes = default_bytes(outer.type)};
  double varying = 0;
  for (const auto& arg : expr.args) {
    const ColumnProfile& part = args.emplace_back(profile_of(*arg, columns, rows));
    result.distinct = std::min(result.distinct * part.distinct, std::max(rows, 1.0));
    result.measured &= part.measured;
    result.null_fraction = std::max(result.null_fraction, part.null_fraction);
    if (arg->as<Literal>() != nullptr) continue;
    // What is computed from one origin's columns has no more values than that has rows.
    result.origin = varying++ == 0 || part.origin == result.origin ? part.origin : 0;
    result.origin_rows = part.origin_rows;
    result.table_rows = std::max(result.table_rows, part.table_rows);
    result.domain = std::min(result.domain * part.domain, result.table_rows);
  }
  if (result.origin == 0) result.origin_rows = std::max(rows, 1.0);
  if (args.empty()) return unknown_column(expr.type, rows);

  const double unbounded = result.distinct;
  if (expr.calls("case") || expr.calls("coalesce")) {
    choose_among(expr, args, result);
  } else {
    auto bounds = calendar_bounds(expr);
    if (!bounds) bounds = temporal_bounds(expr, args);
    if (!bounds) bounds = arithmetic_bounds(expr, args);
    if (!bounds && expr.as<Cast>() != nullptr && expr.type.is_number() && expr.args[0]->type.is_number() &&
        args[0].min) {
      bounds = Bounds{std::floor(*args[0].min), std::ceil(*args[0].max)};
    }
    if (bounds && std::isfinite(bounds->max - bounds->min)) {
      result.min = bounds->min;
      result.max = bounds->max;
      result.moments = arithmetic_moments(expr, args);
    }
    bound_distinct(expr, args, result);
  }
  if (result.distinct < unbounded) result.domain = result.distinct;
  result.distinct = std::clamp(result.distinct, 1.0, std::max(result.origin_rows, 1.0));
  result.table_distinct = result.domain = std::max(result.domain, result.distinct);
  return result;
}

}  // namespace dalang
