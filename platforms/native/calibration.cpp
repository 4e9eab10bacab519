#include "calibration.h"

#include "dalang/platform/probes.h"

namespace dalang::native {
namespace {

constexpr SpeedProbe kProbes[] = {
    {Work::Compute, 10.6},
    {Work::Fetch, 6.3},
};

constexpr size_t kTableSlots = 1 << 15;
constexpr uint64_t kKeys = 5'000'000;
constexpr size_t kRows = 1 << 17;
constexpr size_t kColumns = 4;
constexpr int kCopies = 20;

/// Keeps the compiler from dropping the work that gave a value.
void use(uint64_t value) {
  static std::atomic<uint64_t> sink;
  sink.store(value, std::memory_order_relaxed);
}

/// Like a map and a reduce_by_key whose table stays in the cache.
void count_keys() {
  constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  std::vector<uint64_t> table(kTableSlots);
  uint64_t key = 1;
  for (uint64_t i = 0; i < kKeys; ++i) {
    key = (key ^ (key >> 32)) * kOdd + i;
    table[key % kTableSlots] += i;
  }
  use(table[key % kTableSlots]);
}

/// Like encoding objects as columns.
void transpose(const std::vector<uint64_t>& objects, std::vector<uint64_t>& columns) {
  for (int copy = 0; copy < kCopies; ++copy) {
    for (size_t column = 0; column < kColumns; ++column) {
      for (size_t row = 0; row < kRows; ++row) columns[column * kRows + row] += objects[row * kColumns + column];
    }
    use(columns[static_cast<size_t>(copy)]);
  }
}

}  // namespace

Calibration calibrate(Workers& workers, const JobEnvironment& job, std::chrono::milliseconds time) {
  const std::vector<uint64_t> objects(kRows * kColumns, 1);
  std::vector<uint64_t> columns(objects.size());
  const auto run = [&](const SpeedProbe& probe) {
    probe.work == Work::Compute ? count_keys() : transpose(objects, columns);
  };
  const auto run_pieces = [&](size_t pieces) {
    workers.for_each(pieces, true, job.stop, [](const Part&) { count_keys(); }, {});
  };
  Calibration calibration{.slowness = measure_slowness(kProbes, run, time / 2, job.stop),
                          .cores = measure_speed_up(workers.threads(), run_pieces, time / 2, job.stop)};
  calibration.slowness[Work::Send] = calibration.slowness.at(Work::Fetch);
  return calibration;
}

}  // namespace dalang::native
