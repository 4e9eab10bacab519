// What the platforms share in answering Instance::calibrate.
#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <stop_token>
#include <vector>

#include "dalang/platform/cost.h"

namespace DALANG_API dalang {

/// A fixed piece of one kind of work.
struct SpeedProbe {
  Work work = Work::Compute;
  double reference_ms = 0;  ///< Its time on the machine for which the platform's built-in costs are stated.
  std::string_view sql;
};

double milliseconds_of(const std::function<void()>& work);

/// Repeats a `pass`, which gives the time of each of its parts, and gives each part's least. Noise only ever adds time.
/// After the first, no pass starts that would end past `time`. Throws Cancelled.
std::vector<double> least_times(const std::function<std::vector<double>()>& pass, std::chrono::milliseconds time,
                                const std::stop_token& stop);

/// For Calibration::slowness. `times` start with one for each probe.
std::map<Work, double> slowness_of(std::span<const SpeedProbe> probes, const std::vector<double>& times);

/// For Calibration::cores, from the time of one piece of work on one thread and that of `pieces` on as many.
double speed_up(double one_ms, double all_ms, size_t pieces);

/// The same two, for work that this process can time. `run` does one probe, or so many pieces at once.
std::map<Work, double> measure_slowness(std::span<const SpeedProbe> probes,
                                        const std::function<void(const SpeedProbe&)>& run,
                                        std::chrono::milliseconds time, const std::stop_token& stop);
double measure_speed_up(size_t threads, const std::function<void(size_t pieces)>& run, std::chrono::milliseconds time,
                        const std::stop_token& stop);

}  // namespace DALANG_API dalang
