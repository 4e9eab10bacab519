// Only estimates depend on this, so its functions take bytes for characters and know the case of ASCII letters only.
#include "optimizer/estimate/value_sample.h"

#include <algorithm>
#include <cmath>

#include "dalang/text.h"
#include "optimizer/estimate/expression_profile.h"

namespace dalang {
namespace {

/// A histogram with fewer values says too little.
constexpr size_t kFewestValues = 10;
/// Without a histogram, common values must stand for this share of the rows.
constexpr double kLeastCovered = 0.5;

using Result = std::optional<Point>;

Result truth(bool holds) { return holds ? 1.0 : 0.0; }

bool is_like(std::string_view text, std::string_view pattern) {
  size_t at = 0;
  size_t next = 0;
  std::optional<std::pair<size_t, size_t>> retry;
  while (at < text.size()) {
    if (next < pattern.size() && pattern[next] == '%') {
      retry = {at, ++next};
    } else if (next < pattern.size() && (pattern[next] == '_' || pattern[next] == text[at])) {
      ++at;
      ++next;
    } else if (retry) {
      at = ++retry->first;
      next = retry->second;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('%', next) == std::string_view::npos;
}

Result text_call(const std::string& function, const std::string& text, const std::vector<Point>& args) {
  const auto count = [&](size_t index, double otherwise) {
    const auto* number = index < args.size() ? std::get_if<double>(&args[index]) : nullptr;
    return static_cast<size_t>(
        std::clamp(number != nullptr ? *number : otherwise, 0.0, static_cast<double>(text.size() + 1)));
  };
  if (function == "length") return static_cast<double>(text.size());
  if (function == "lower") return to_lower(text);
  if (function == "upper") {
    std::string upper = text;
    for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    return upper;
  }
  if (function == "left") return text.substr(0, count(1, 0));
  if (function == "right") return text.substr(text.size() - std::min(count(1, 0), text.size()));
  if (function == "substring" && count(1, 0) > 0) return text.substr(count(1, 0) - 1, count(2, INFINITY));
  const auto* other = args.size() == 2 ? std::get_if<std::string>(&args[1]) : nullptr;
  if (other == nullptr) return std::nullopt;
  if (function == "like") return truth(is_like(text, *other));
  if (function == "~~*") return truth(is_like(to_lower(text), to_lower(*other)));
  if (function == "starts_with") return truth(text.starts_with(*other));
  if (function == "ends_with") return truth(text.ends_with(*other));
  if (function == "contains") return truth(text.find(*other) != std::string::npos);
  return std::nullopt;
}

Result number_call(const Expr& call, double number, const std::vector<Point>& args) {
  const Type& type = call.args[0]->type;
  if (call.calls("not")) return truth(number == 0);
  if (call.calls("abs")) return std::abs(number);
  if (call.calls("year") && (type == TypeId::Date || type == TypeId::Timestamp)) {
    const double days = type == TypeId::Date ? number : number / static_cast<double>(kMicrosPerDay);
    return static_cast<double>(civil_from_days(std::llround(std::floor(days))).year);
  }
  const auto* other = args.size() == 2 ? std::get_if<double>(&args[1]) : nullptr;
  if (other == nullptr || !type.is_number() || !call.type.is_number()) return std::nullopt;
  if (call.calls("+")) return number + *other;
  if (call.calls("-")) return number - *other;
  if (call.calls("*")) return number * *other;
  return call.calls("/") && *other != 0 ? Result(number / *other) : std::nullopt;
}

/// The expression's value when its one column has `value`.
Result evaluate(const Expr& outer, const Point& value) {
  const Expr& expr = without_casts(outer);
  if (expr.as<ColumnRef>() != nullptr) return value;
  if (expr.as<Call>() == nullptr || expr.args.empty()) return point_of(expr);
  std::vector<Point> args;
  for (const auto& arg : expr.args) {
    auto known = evaluate(*arg, value);
    if (!known) return std::nullopt;
    args.push_back(std::move(*known));
  }
  const std::string& function = expr.as<Call>()->function;
  if (function == "=" || function == "in") return truth(std::ranges::count(args, args[0]) > 1);
  if (function == "and") return truth(std::ranges::count(args, Point(0.0)) == 0);
  if (function == "or") return truth(std::ranges::count(args, Point(1.0)) > 0);
  if (function == "<>") return truth(args[0] != args[1]);
  if (function == "<") return truth(args[0] < args[1]);
  if (function == "<=") return truth(args[0] <= args[1]);
  if (function == ">") return truth(args[0] > args[1]);
  if (function == ">=") return truth(args[0] >= args[1]);
  const Point& first = args.front();
  if (const auto* text = std::get_if<std::string>(&first)) return text_call(function, *text, args);
  return number_call(expr, std::get<double>(first), args);
}

/// The share that `hits` among `count` drawn values stand for, within two standard errors (Wilson's interval).
Selectivity drawn_share(double hits, double count) {
  const double middle = (hits + 2) / (count + 4);
  const double margin = 2 * std::sqrt(hits * (count - hits) / count + 1) / (count + 4);
  const double share = std::clamp(hits, 0.3, count - 0.3) / count;
  return {share, std::max(middle - margin, 0.0), std::min(middle + margin, 1.0), 0.9};
}

}  // namespace

std::optional<Selectivity> test_known_values(const Expr& predicate, const ColumnProfile& column) {
  const Distribution* known = column.distribution.get();
  if (known == nullptr || column.to.rows - column.from.rows < 1) return std::nullopt;
  const bool has_histogram = known->bounds().size() >= kFewestValues;
  if (!has_histogram && 1 - known->rest() < kLeastCovered) return std::nullopt;

  double common = 0;
  double hits = 0;
  for (const auto& [point, share] : known->common()) {
    const Result result = evaluate(predicate, point);
    if (!result) return std::nullopt;
    if (result != truth(true)) continue;
    common += share;
    hits += has_histogram ? 0 : 1;
  }
  for (size_t i = 0; has_histogram && i < known->bounds().size(); ++i) {
    const Result result = evaluate(predicate, known->bounds()[i]);
    if (!result) return std::nullopt;
    hits += result == truth(true) ? 1 : 0;
  }
  // Without a histogram, the other values are taken to be like the common ones.
  const Selectivity others =
      drawn_share(hits, static_cast<double>(has_histogram ? known->bounds().size() : known->common().size()));
  const Selectivity sure = Selectivity::about(common, 1.2, 0.9);
  const auto total = [&](double Selectivity::* end) { return std::min(sure.*end + known->rest() * others.*end, 1.0); };
  return Selectivity{total(&Selectivity::share), total(&Selectivity::low), total(&Selectivity::high), 0.9};
}

}  // namespace dalang
