// Counts an operator's rows and samples its time, block by block.
#pragma once

#include <chrono>

#include "runtime.h"

namespace dalang::native {

/// One worker's part of a Meter.
class Gauge {
 public:
  /// Calls into the kernel with a block of so many rows, which count if they are of the first input.
  template <class F>
  void take(size_t rows, bool counts, const F& work) {
    if (counts) figures_.rows_in += static_cast<int64_t>(rows);
    measure(blocks_, static_cast<double>(rows), work);
  }
  /// Calls into the kernel to end a part or a partition.
  template <class F>
  void end(const F& work) {
    measure(ends_, 1, work);
  }
  /// Passes the operator's rows on, which takes others' time.
  template <class F>
  void give(size_t rows, const F& pass_on) {
    figures_.rows_out += static_cast<int64_t>(rows);
    if (timing_) pause();
    pass_on();
    if (timing_) resume();
  }

  FunctionFigures take_figures() { return std::exchange(figures_, {}); }

 private:
  using Clock = std::chrono::steady_clock;

  /// Reading the clock takes as long as a whole block of cheap calls, so one timed call stands for the next few.
  struct Pace {
    int64_t untimed_left = 0;
    double ns_per_unit = 0;
  };

  template <class F>
  void measure(Pace& pace, double units, const F& work) {
    timing_ = --pace.untimed_left < 0;
    if (timing_) start();
    work();
    if (timing_) stop(pace, units);
    figures_.ns += units * pace.ns_per_unit;
  }

  void start();
  void pause();
  void resume() { since_ = Clock::now(); }
  void stop(Pace& pace, double units);

  FunctionFigures figures_;
  Pace blocks_;
  Pace ends_;
  bool timing_ = false;
  Clock::time_point since_;
  Clock::duration spent_{};
  int64_t spans_ = 0;
};

class Meter {
 public:
  explicit Meter(size_t workers) : gauges_(workers) {}

  Gauge& on(size_t worker) { return gauges_.at(worker); }
  /// Around each time that the operator gives all its rows. One that is not ended spoils the figures.
  void begin() { ++begun_; }
  void end() { ++ended_; }

  /// What was measured since the last call, if anything was and it is whole.
  std::optional<FunctionFigures> take_figures();

 private:
  PerWorker<Gauge> gauges_;
  uint64_t begun_ = 0;
  uint64_t ended_ = 0;
};

}  // namespace dalang::native
