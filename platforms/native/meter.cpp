#include "meter.h"

namespace dalang::native {
namespace {

/// So much work goes untimed for each span that was timed, whose two readings of the clock take about 50 ns.
constexpr double kUntimedNs = 20'000;
constexpr double kMostUntimedCalls = 255;

}  // namespace

void Gauge::start() {
  spent_ = {};
  spans_ = 0;
  resume();
}

void Gauge::pause() {
  spent_ += Clock::now() - since_;
  ++spans_;
}

void Gauge::stop(Pace& pace, double units) {
  pause();
  timing_ = false;
  // A call that was slow by chance, as a first one is, thus stands for few others.
  const double ns = std::max(std::chrono::duration<double, std::nano>(spent_).count(), 1.0);
  pace = {static_cast<int64_t>(std::min(kUntimedNs * static_cast<double>(spans_) / ns, kMostUntimedCalls)),
          ns / std::max(units, 1.0)};
}

std::optional<FunctionFigures> Meter::take_figures() {
  FunctionFigures total;
  gauges_.for_each([&](Gauge& gauge) {
    const FunctionFigures own = gauge.take_figures();
    total.rows_in += own.rows_in;
    total.rows_out += own.rows_out;
    total.ns += own.ns;
  });
  const bool is_whole = begun_ > 0 && begun_ == ended_;
  begun_ = ended_ = 0;
  return is_whole ? std::optional(total) : std::nullopt;
}

}  // namespace dalang::native
