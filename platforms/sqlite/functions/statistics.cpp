// Variances and correlations. Their sums are of distances from the mean, which keeps the precision of large values.
#include <fmt/format.h>

#include <cmath>

#include "functions.h"

namespace dalang::sqlite {
namespace {

/// Of pairs (y, x). A call with one argument has it as both.
struct Moments {
  double count;
  double mean_y;
  double mean_x;
  /// Sums of the products of distances from the means.
  double yy;
  double xx;
  double xy;
};

Moments of_row(const Invocation& call) {
  const double y = call.real(0);
  const double x = call.real(call.count() - 1);
  // Zero, unless the value is not finite.
  return {1, y, x, y * 0, x * 0, y * 0 + x * 0};
}

Moments merged(const Moments& a, const Moments& b) {
  if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
  const double share = b.count / (a.count + b.count);
  const double dy = b.mean_y - a.mean_y;
  const double dx = b.mean_x - a.mean_x;
  const double weight = a.count * share;
  return {a.count + b.count,
          a.mean_y + dy * share,
          a.mean_x + dx * share,
          a.yy + b.yy + dy * weight * dy,
          a.xx + b.xx + dx * weight * dx,
          a.xy + b.xy + dx * weight * dy};
}

/// A window's frame. Subtracting a row would lose precision, so the older rows are kept with the moments from each on.
class MovingMoments {
 public:
  void add(const Moments& row) {
    newer_.push_back(row);
    of_newer_ = merged(of_newer_, row);
  }
  void remove_oldest() {
    if (older_.empty()) {
      for (; !newer_.empty(); newer_.pop_back()) older_.push_back(merged(newer_.back(), of_older()));
      of_newer_ = {};
    }
    if (!older_.empty()) older_.pop_back();
  }
  Moments all() const { return merged(of_older(), of_newer_); }

 private:
  Moments of_older() const { return older_.empty() ? Moments() : older_.back(); }

  std::vector<Moments> older_;  ///< The oldest is last.
  std::vector<Moments> newer_;
  Moments of_newer_{};
};

using Statistic = std::optional<double> (*)(const Moments&);

double finite(double variance) {
  if (!std::isfinite(variance)) throw DataError("a variance or standard deviation is out of range");
  return variance;
}

double population_variance(double squares, double count) { return count > 1 ? finite(squares / count) : 0; }

template <bool kOfSample, bool kRoot>
std::optional<double> variance(const Moments& moments) {
  if (moments.count <= (kOfSample ? 1 : 0)) return {};
  const double result =
      kOfSample ? finite(moments.xx / (moments.count - 1)) : population_variance(moments.xx, moments.count);
  return kRoot ? std::sqrt(result) : result;
}

template <bool kOfSample>
std::optional<double> covariance(const Moments& moments) {
  const double freedom = moments.count - (kOfSample ? 1 : 0);
  return freedom > 0 ? std::optional(moments.xy / freedom) : std::nullopt;
}

std::optional<double> correlation(const Moments& moments) {
  if (moments.count == 0) return {};
  const double spread = std::sqrt(population_variance(moments.xx, moments.count)) *
                        std::sqrt(population_variance(moments.yy, moments.count));
  return spread != 0 ? moments.xy / moments.count / spread : std::numeric_limits<double>::quiet_NaN();
}

void add(const Invocation& call) { call.group<Moments>() = merged(call.group<Moments>(), of_row(call)); }

template <Statistic statistic>
void give(const Invocation& call) {
  if (const auto result = statistic(call.group<Moments>())) call.give_real(*result);
}

/// finish_moving() frees it.
MovingMoments& frame_of(const Invocation& call) {
  auto& frame = call.group<MovingMoments*>();
  if (frame == nullptr) frame = new MovingMoments();
  return *frame;
}

void add_moving(const Invocation& call) { frame_of(call).add(of_row(call)); }
void remove_moving(const Invocation& call) { frame_of(call).remove_oldest(); }

template <Statistic statistic>
void give_moving(const Invocation& call) {
  if (const auto result = statistic(frame_of(call).all())) call.give_real(*result);
}

template <Statistic statistic>
void finish_moving(const Invocation& call) {
  const std::unique_ptr<MovingMoments> owner(&frame_of(call));
  give_moving<statistic>(call);
}

template <Statistic statistic>
void register_both(const Registrar& registrar, const char* name, int args) {
  registrar.aggregate<add, give<statistic>>(fmt::format("dl_{}", name).c_str(), args);
  registrar.sliding<add_moving, remove_moving, give_moving<statistic>, finish_moving<statistic>>(
      fmt::format("dl_moving_{}", name).c_str(), args);
}

}  // namespace

void register_statistics(const Registrar& registrar) {
  register_both<variance<true, false>>(registrar, "var_samp", 1);
  register_both<variance<false, false>>(registrar, "var_pop", 1);
  register_both<variance<true, true>>(registrar, "stddev_samp", 1);
  register_both<variance<false, true>>(registrar, "stddev_pop", 1);
  register_both<covariance<true>>(registrar, "covar_samp", 2);
  register_both<covariance<false>>(registrar, "covar_pop", 2);
  register_both<correlation>(registrar, "corr", 2);
}

}  // namespace dalang::sqlite
