#include "call_feed.h"

#include <algorithm>
#include <chrono>

#include "dalang/platform/arrow_ipc.h"
#include "dalang/platform/columns.h"

namespace dalang::worker {
namespace {

using namespace std::chrono_literals;

constexpr double kCallNs = 20e6;
/// Less work than this is not worth another process's round trip.
constexpr double kLeastSharedNs = 2e6;
constexpr int64_t kGrowth = 16;
constexpr int64_t kMostRows = 1 << 18;
/// A call's rows should stay in the caches on their way.
constexpr size_t kCallBytes = 2 << 20;
/// A batch with so many bytes is a call by itself, which saves copying it.
constexpr size_t kLargeBytes = kCallBytes / 8;
constexpr size_t kMostCallsAhead = 8;
/// Rows that trickle in are not kept waiting for more.
constexpr auto kGatherTime = 20ms;

int64_t rows_within(double ns, double row_ns) {
  return static_cast<int64_t>(std::clamp(ns / std::max(row_ns, 1e-3), 1.0, static_cast<double>(kMostRows)));
}

}  // namespace

CallPace::CallPace(int64_t most_rows, double expected_row_ns)
    : rows_(std::min(most_rows, rows_within(kCallNs, expected_row_ns))) {}

void CallPace::observe(int64_t rows, double ns) {
  const double row_ns = ns / static_cast<double>(rows);
  const std::scoped_lock lock(mutex_);
  row_ns_ = row_ns;
  if (ns < kCallNs) {
    rows_ = std::max(rows_.load(), std::min(rows * kGrowth, rows_within(kCallNs, row_ns)));
    was_quick_ = true;
  } else if (was_quick_ && ns > kGrowth * kCallNs) {
    // The rows have become slow.
    rows_ = rows_within(kCallNs, row_ns);
    was_quick_ = false;
    slow_row_ns_ = 0;
  } else if (rows >= rows_) {
    // The time may go into the call and not its rows, as for a remote model. Then more rows make each cheaper.
    constexpr double kGain = 0.75;
    if (slow_row_ns_ == 0 || row_ns < kGain * slow_row_ns_) rows_ = std::min(2 * rows_, kMostRows);
    slow_row_ns_ = row_ns;
  }
}

CallFeed::CallFeed(BatchReader& input, const std::vector<Field>& fields, const CallPace& pace, size_t takers,
                   bool whole_runs)
    : input_(input),
      fields_(fields),
      types_(types_of(fields)),
      pace_(pace),
      takers_(static_cast<int64_t>(takers)),
      whole_runs_(whole_runs) {}

/// It reads enough for all takers, so as to see the end while the rest can still be shared evenly.
void CallFeed::read_ahead() {
  const auto deadline = std::chrono::steady_clock::now() + kGatherTime;
  const size_t most_bytes = kCallBytes * std::min<size_t>(takers_, kMostCallsAhead);
  const auto has_enough = [&] {
    return waiting_rows_ > pace_.rows() * takers_ || (waiting_bytes_ > most_bytes && waiting_.size() > 1) ||
           (waiting_rows_ > 0 && std::chrono::steady_clock::now() > deadline);
  };
  while (!last_rows_ && !has_enough()) {
    std::optional<Batch> batch = input_.next();
    if (!batch) {
      most_portions_ = last_rows_.emplace(waiting_rows_);
    } else if (batch->rows() > 0) {
      // Objects do not tell how many bytes they are in Arrow.
      if (batch->element_type() != nullptr) batch = Batch(batch->view(0, batch->rows()), types_);
      waiting_rows_ += batch->rows();
      waiting_bytes_ += batch->bytes();
      waiting_.push_back(*std::move(batch));
    }
  }
}

bool CallFeed::start() {
  const std::scoped_lock lock(mutex_);
  read_ahead();
  if (last_rows_ && next_rows() >= waiting_rows_ && waiting_bytes_ < kLargeBytes) most_portions_ = 1;
  return waiting_rows_ > 0;
}

int64_t CallFeed::next_rows() const {
  if (!last_rows_ || takers_ == 1) return pace_.rows();
  const int64_t share = (*last_rows_ + 2 * takers_ - 1) / (2 * takers_);
  const double row_ns = pace_.row_ns();
  return std::min(pace_.rows(), std::max(share, row_ns > 0 ? rows_within(kLeastSharedNs, row_ns) : 1));
}

Batch CallFeed::cut_front(int64_t rows) {
  const Batch& front = waiting_.front();
  int64_t end = front_taken_ + rows;
  if (whole_runs_) {
    const ColumnView keys(front.column(0));
    while (end < front.rows() && keys.bytes(end) == keys.bytes(end - 1)) ++end;
  }
  Batch piece =
      end - front_taken_ == front.rows() ? front : Batch(front.view(front_taken_, end - front_taken_), types_);
  waiting_rows_ -= piece.rows();
  front_taken_ = end;
  if (end == front.rows()) {
    waiting_bytes_ -= front.bytes();
    waiting_.pop_front();
    front_taken_ = 0;
  }
  return piece;
}

std::optional<CallFeed::Portion> CallFeed::take() {
  std::unique_lock lock(mutex_);
  read_ahead();
  std::vector<Batch> pieces;
  size_t bytes = 0;
  for (int64_t wanted = next_rows(); wanted > 0 && !waiting_.empty() && bytes < kCallBytes;) {
    const Batch& front = waiting_.front();
    const size_t row_bytes = std::max<size_t>(front.bytes() / front.rows(), 1);
    const int64_t left = front.rows() - front_taken_;
    int64_t rows = std::min({wanted, left, static_cast<int64_t>(kCallBytes / row_bytes) + 1});
    // What is left of a large batch should be large too.
    if (left <= wanted && (left - rows) * row_bytes < kLargeBytes) rows = left;
    const bool is_large = rows * row_bytes >= kLargeBytes;
    if (is_large && !pieces.empty()) break;
    const Batch& piece = pieces.emplace_back(cut_front(rows));
    wanted -= piece.rows();
    bytes += piece.bytes();
    if (is_large) break;
  }
  if (last_rows_) most_portions_ = waiting_rows_;
  if (pieces.empty()) return std::nullopt;
  const uint64_t number = next_number_++;
  lock.unlock();
  return Portion{number, pieces.size() == 1 ? std::move(pieces[0]) : ArrowIpc::get().concatenate(fields_, pieces)};
}

}  // namespace dalang::worker
