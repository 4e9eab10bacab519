#include "dalang/platform/probes.h"

#include <algorithm>

#include "dalang/error.h"

namespace dalang {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kMostPasses = 10;
/// Below this, a clock may have given no time at all.
constexpr double kLeastMs = 0.001;

}  // namespace

double milliseconds_of(const std::function<void()>& work) {
  const auto start = Clock::now();
  work();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

std::vector<double> least_times(const std::function<std::vector<double>()>& pass, std::chrono::milliseconds time,
                                const std::stop_token& stop) {
  const auto start = Clock::now();
  std::vector<double> least;
  for (int done = 1; done <= kMostPasses; ++done) {
    if (stop.stop_requested()) throw Cancelled();
    const std::vector<double> times = pass();
    if (least.empty()) least = times;
    for (size_t i = 0; i < least.size(); ++i) least[i] = std::max(std::min(least[i], times.at(i)), kLeastMs);
    if ((Clock::now() - start) / done * (done + 1) > time) break;
  }
  return least;
}

std::map<Work, double> slowness_of(std::span<const SpeedProbe> probes, const std::vector<double>& times) {
  std::map<Work, double> slowness;
  for (size_t i = 0; i < probes.size(); ++i) slowness[probes[i].work] = times.at(i) / probes[i].reference_ms;
  return slowness;
}

double speed_up(double one_ms, double all_ms, size_t pieces) {
  const auto most = static_cast<double>(std::max<size_t>(pieces, 1));
  return std::clamp(one_ms * most / all_ms, 1.0, most);
}

std::map<Work, double> measure_slowness(std::span<const SpeedProbe> probes,
                                        const std::function<void(const SpeedProbe&)>& run,
                                        std::chrono::milliseconds time, const std::stop_token& stop) {
  const auto pass = [&] {
    std::vector<double> times;
    for (const SpeedProbe& probe : probes) times.push_back(milliseconds_of([&] { run(probe); }));
    return times;
  };
  return slowness_of(probes, least_times(pass, time, stop));
}

double measure_speed_up(size_t threads, const std::function<void(size_t pieces)>& run, std::chrono::milliseconds time,
                        const std::stop_token& stop) {
  if (threads <= 1) return 1;
  const auto pass = [&] {
    return std::vector{milliseconds_of([&] { run(1); }), milliseconds_of([&] { run(threads); })};
  };
  const std::vector<double> times = least_times(pass, time, stop);
  return speed_up(times[0], times[1], threads);
}

}  // namespace dalang
