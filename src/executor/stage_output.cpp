#include "executor/stage_output.h"

#include <utility>

namespace dalang {
namespace {

/// A recursion may give one row at a time, without end.
constexpr size_t kMostCopiedBatches = 10'000;

class StreamReader : public BatchReader {
 public:
  StreamReader(StreamBuffer& buffer, std::stop_token stop, WaitClock& clock)
      : buffer_(buffer), stop_(std::move(stop)), clock_(clock) {}
  std::optional<Batch> next() override { return buffer_.pop(stop_, clock_); }

 private:
  StreamBuffer& buffer_;
  std::stop_token stop_;
  WaitClock& clock_;
};

}  // namespace

StageOutput::StageOutput(const std::vector<Column>& columns, bool held, const ChannelOptions& options,
                         std::stop_token stop, WaitClock& clock)
    : is_held_(held),
      stop_(std::move(stop)),
      clock_(clock),
      fields_(channel_fields(columns)),
      storage_(options.storage),
      stream_(fields_, storage_, options.queue_batches) {
  if (held) restart();
}

void StageOutput::restart() {
  // The last value may be in use as a loop's variable. If not, its memory serves again.
  value_.reset();
  release();
  if (filling_ && filling_.use_count() == 1) {
    filling_->clear();
  } else {
    filling_ = std::make_shared<HeldRows>(fields_, storage_);
  }
  value_ = filling_;
  ++version_;
}

void StageOutput::admit(const StageRows& rows) {
  for (const auto& [platform, input] : gates_) {
    // Such a consumer admits the rows itself, if it comes to fetch them.
    if (!rows.here || (rows.left && input->direct)) continue;
    for (size_t i = 0; i < rows.here->batches(); ++i) platform->admit(*input, rows.here->at(i));
  }
}

void StageOutput::pass_gates() {
  if (std::exchange(gates_deferred_, false)) admit(value());
}

void StageOutput::copy_below(double rows, std::function<void()> passed) {
  copy_ = std::make_shared<HeldRows>(fields_, storage_);
  copy_limit_ = rows;
  copy_passed_ = std::move(passed);
  copying_ = true;
}

void StageOutput::stop_copying() {
  const std::scoped_lock lock(mutex_);
  copying_ = false;
  copy_.reset();
}

bool StageOutput::copy(const Batch& batch) {
  if (!copying_) return false;
  {
    const std::scoped_lock lock(mutex_);
    if (!copy_) return false;
    if (static_cast<double>(copy_->rows() + batch.rows()) < copy_limit_ && copy_->batches() < kMostCopiedBatches) {
      copy_->add(batch);
      return true;
    }
    copying_ = false;
    copy_.reset();
  }
  copy_passed_();
  return false;
}

StageRows StageOutput::all_rows() const {
  if (is_held_) return value();
  const std::scoped_lock lock(mutex_);
  return {copy_};
}

StageRows StageOutput::value() const {
  const std::scoped_lock lock(mutex_);
  return {value_, left_};
}

void StageOutput::give(StageRows rows) {
  if (!is_held_) {
    if (!rows.here) return rows.left->remote()->fetch(*this, stop_);
    for (size_t i = 0; i < rows.here->batches(); ++i) push(rows.here->at(i));
    return;
  }
  release();
  if (!rows.here && wanted_here_) {
    rows.here = rows.left->fetch(stop_);
    bytes_ += rows.left->fetched_bytes();
  }
  if (!gates_deferred_) admit(rows);
  const std::optional<int64_t> count = rows.count();
  rows_ += count.value_or(0);
  if (!count) ++uncounted_;
  const std::scoped_lock lock(mutex_);
  value_ = std::move(rows.here);
  left_ = std::move(rows.left);
  left_uncounted_ = !count;
  ++version_;
}

void StageOutput::leave(std::shared_ptr<const RemoteRows> rows, const Channel& channel) {
  if (channel.owner.empty()) throw InternalError("a stage left rows that it was to give");
  give({.left = std::make_shared<const LeftRows>(std::move(rows), channel, fields_, storage_)});
}

void StageOutput::release() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const LeftRows> left = std::exchange(left_, nullptr);
  const bool uncounted = std::exchange(left_uncounted_, false);
  if (left) value_.reset();
  lock.unlock();
  // A consumer may have counted them by now.
  const std::optional<int64_t> count = uncounted ? left->count() : std::nullopt;
  if (!count) return;
  rows_ += *count;
  --uncounted_;
}

void StageOutput::push(Batch batch) {
  if (stop_.stop_requested()) throw Cancelled();
  if (batch.rows() == 0) return;
  end_declaring();
  if (!gates_deferred_) {
    for (const auto& [platform, input] : gates_) platform->admit(*input, batch);
  }
  if (is_held_) {
    filling_->add(batch);
  } else {
    stream_.push(batch, /*may_wait=*/!copy(batch), stop_, clock_);
  }
  rows_ += batch.rows();
  bytes_ += static_cast<int64_t>(batch.bytes());
}

void StageOutput::declare(std::vector<Field> fields) {
  {
    const std::scoped_lock lock(mutex_);
    declared_ = std::move(fields);
  }
  end_declaring();
}

void StageOutput::finish() {
  end_declaring();
  stream_.finish();
}

std::unique_ptr<BatchReader> StageOutput::reader(std::stop_token stop, WaitClock& clock) {
  if (is_held_) return value_->reader(std::move(stop));
  return std::make_unique<StreamReader>(stream_, std::move(stop), clock);
}

std::vector<Field> StageOutput::declared_fields(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!changed_.wait(lock, stop, [&] { return past_declaring_.load(); })) throw Cancelled();
  if (!declared_) throw InternalError("a stage without columns did not declare its fields");
  return *declared_;
}

void StageOutput::clear() {
  stream_.clear();
  stop_copying();
  release();
  // Two of its owners are here. Any other may hand the rows to the next plan.
  if (filling_ && filling_.use_count() <= 2) filling_->clear();
}

void StageOutput::end_declaring() {
  if (past_declaring_) return;
  const std::scoped_lock lock(mutex_);
  past_declaring_ = true;
  changed_.notify_all();
}

}  // namespace dalang
