// A lane is a thread with a seat. The first is the caller's. More join while all are busy and cores are free.
#include "chain_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dalang/text.h"
#include "dalang/worker/message_head.h"
#include "positions.h"
#include "sequencer.h"
#include "whole_runs.h"

namespace dalang::worker {
namespace {

using Clock = std::chrono::steady_clock;

/// Nothing tells how slow a function is until it has been called.
constexpr int64_t kFirstRows = 4;
/// With nobody to share them with, that matters less.
constexpr int64_t kFirstRowsAlone = 1024;
constexpr size_t kParkedBytesPerLane = 4 << 20;
constexpr size_t kLaneGrowth = 4;
/// A further lane is worth having for work of this share of its start.
constexpr double kStartShare = 0.25;
constexpr double kLeastLaneMs = 2;
constexpr double kLongestLookMs = 50;

/// Counts a lane as computing, or as not doing so after all, while it lives.
class Counted {
 public:
  Counted(std::atomic<int>& own, std::atomic<int>& all, int step) : own_(own), all_(all), step_(step) {
    own_ += step_;
    all_ += step_;
  }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() {
    own_ -= step_;
    all_ -= step_;
  }

 private:
  std::atomic<int>& own_;
  std::atomic<int>& all_;
  int step_;
};

}  // namespace

class ChainRunner::Run {
 public:
  Run(ChainRunner& runner, BatchReader& input, const Chain::Give& give, RunControl& control)
      : runner_(runner),
        venue_(*runner.venue_),
        keeps_order_(runner.fused_.keeps_order()),
        give_(give),
        control_(control),
        stop_(control.stop()),
        feed_(input, runner.fused_.links[0].input, runner.pace_, venue_.seats(),
              runner.fused_.functions[0]->whole_runs),
        sequencer_(give, venue_.seats() * kParkedBytesPerLane, stop_),
        forward_(stop_, [this] { needless_.request_stop(); }),
        figures_(runner.fused_.links.size()) {}

  std::vector<FunctionFigures> run() {
    is_empty_ = !feed_.start();
    if (is_empty_ && keeps_order_) return figures_;
    {
      std::jthread recruiter;
      if (venue_.seats() > 1 && feed_.most_portions() > 1) {
        recruiter = std::jthread([this] { control_.guard([this] { recruit(); }); });
      }
      control_.guard([this] { lane(); });
    }
    control_.check();
    return figures_;
  }

 private:
  void recruit() {
    std::vector<std::jthread> helpers;
    const auto begin = Clock::now();
    const double worked_before_ms = static_cast<double>(runner_.worked_ns_) / 1e6;
    std::optional<Clock::time_point> busy_since;
    size_t wanted = runner_.planned_lanes_;
    while (true) {
      const int64_t free_cores = static_cast<int64_t>(venue_.seats()) - venue_.working();
      for (auto room = std::min(free_cores, feed_.most_portions()); room > 0 && helpers.size() + 1 < wanted; --room) {
        helpers.emplace_back([this] { control_.guard([this] { lane(); }); });
      }
      const size_t lanes = helpers.size() + 1;
      if (lanes == venue_.seats()) break;
      if (!pause(std::clamp(ms_since(begin) / 4, kLeastLaneMs, kLongestLookMs))) break;
      if (std::cmp_less(busy_.load(), lanes)) continue;
      if (!busy_since) busy_since = Clock::now();
      if (worked_before_ms + ms_since(*busy_since) >= venue_.seat_ms() * kStartShare) {
        wanted = std::clamp(lanes * kLaneGrowth, wanted, venue_.seats());
      }
    }
    runner_.planned_lanes_ = helpers.size() + 1;
  }

  static double ms_since(Clock::time_point time) {
    return std::chrono::duration<double, std::milli>(Clock::now() - time).count();
  }

  /// False if no more lanes are needed.
  bool pause(double ms) const {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    const std::chrono::microseconds time(std::llround(ms * 1000));
    std::condition_variable_any().wait_for(lock, needless_.get_token(), time, [] { return false; });
    return !needless_.stop_requested();
  }

  /// Null if the other lanes have taken all the rows first.
  std::unique_ptr<Seat> take_seat() {
    try {
      return venue_.seat(stop_, needless_.get_token());
    } catch (const Cancelled&) {
      if (stop_.stop_requested() || !needless_.stop_requested()) throw;
      return nullptr;
    }
  }

  void send_broadcasts(Seat& seat) const {
    std::vector<uint64_t>& versions = seat.broadcasts();
    versions.resize(runner_.broadcasts_.size());
    for (size_t i = 0; i < versions.size(); ++i) {
      const BroadcastRows& broadcast = runner_.broadcasts_[i];
      if (versions[i] == broadcast.version) continue;
      seat.chain().broadcast(broadcast.function, broadcast.position, broadcast.fields, broadcast.rows, stop_);
      versions[i] = broadcast.version;
    }
  }

  void lane() {
    const std::unique_ptr<Seat> seat = take_seat();
    if (!seat) return;
    send_broadcasts(*seat);
    std::vector<FunctionFigures> figures(figures_.size());
    bool was_called = false;
    while (const auto portion = feed_.take()) {
      if (stop_.stop_requested()) throw Cancelled();
      if (feed_.most_portions() == 0) needless_.request_stop();
      call(seat->chain(), *portion, figures);
      was_called = true;
    }
    needless_.request_stop();
    if (was_called || is_empty_) flush(seat->chain(), figures);
    seat->keep();
    const std::scoped_lock lock(mutex_);
    for (size_t i = 0; i < figures.size(); ++i) add_figures(figures[i], figures_[i]);
  }

  void call(Chain& chain, const CallFeed::Portion& portion, std::vector<FunctionFigures>& figures) {
    auto start = Clock::now();
    const auto give = [&](Batch rows) {
      if (rows.rows() == 0) return;
      const Counted waiting(busy_, venue_.working(), -1);
      const auto before = Clock::now();
      keeps_order_ ? sequencer_.add(portion.number, std::move(rows)) : give_(std::move(rows));
      start += Clock::now() - before;
    };
    {
      const Counted busy(busy_, venue_.working(), 1);
      chain.call(portion.rows, give, figures, stop_);
    }
    const std::chrono::nanoseconds time = Clock::now() - start;
    runner_.worked_ns_ += time.count();
    runner_.pace_.observe(portion.rows.rows(), static_cast<double>(time.count()));
    if (keeps_order_) sequencer_.end(portion.number);
  }

  void flush(Chain& chain, std::vector<FunctionFigures>& figures) const {
    const auto give = [&](Batch rows) {
      if (rows.rows() == 0) return;
      if (!keeps_order_) return give_(std::move(rows));
      throw QueryError(
          fmt::format(R"({} held rows back, which loses their order. Give its operator "holds_rows": true.)",
                      printable(labels_of(runner_.fused_.calls()))));
    };
    chain.flush(give, figures, stop_);
  }

  ChainRunner& runner_;
  Venue& venue_;
  const bool keeps_order_;
  const Chain::Give& give_;
  RunControl& control_;
  const std::stop_token stop_;
  CallFeed feed_;
  Sequencer sequencer_;
  bool is_empty_ = false;
  std::stop_source needless_;  ///< Set once there is nothing for a further lane to do.
  std::stop_callback<std::function<void()>> forward_;
  std::atomic<int> busy_ = 0;
  std::mutex mutex_;  ///< Guards what follows.
  std::vector<FunctionFigures> figures_;
};

ChainRunner::ChainRunner(FusedFunctions fused, const MakeVenue& make_venue, ExpectedWork expected)
    : fused_(std::move(fused)),
      venue_(make_venue(fused_)),
      pace_(venue_->seats() > 1 ? kFirstRows : kFirstRowsAlone, expected.row_ns) {
  const double lane_ms = std::max(venue_->seat_ms() * kStartShare, kLeastLaneMs);
  const double lanes = std::min(expected.rows * expected.row_ns / 1e6 / lane_ms, expected.rows);
  planned_lanes_ = static_cast<size_t>(std::clamp(lanes, 1.0, static_cast<double>(venue_->seats())));
  for (size_t function = 0; function < fused_.nodes.size(); ++function) {
    const Extension& extension = *fused_.nodes[function]->as<Extension>();
    for (size_t input = 1; input < extension.sources.size(); ++input) {
      broadcasts_.push_back({function, input - 1, input_fields(extension, *fused_.functions[function], input)});
    }
  }
}

std::vector<FunctionFigures> ChainRunner::run(BatchReader& input, const Chain::Give& give, RunControl& control) {
  const auto runs = fused_.functions[0]->whole_runs ? whole_runs(input, types_of(fused_.links[0].input)) : nullptr;
  const std::vector<Field>& fields = fused_.nodes.back()->as<Extension>()->op->fields;
  const Chain::Give deliver = fused_.functions.back()->positions ? with_positions(give, types_of(fields)) : give;
  return Run(*this, runs ? *runs : input, deliver, control).run();
}

}  // namespace dalang::worker
