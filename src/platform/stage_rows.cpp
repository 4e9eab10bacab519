#include "platform/stage_rows.h"

#include "dalang/error.h"
#include "support/at_exit.h"

namespace dalang {
namespace {

class FetchedRowsSink final : public BatchSink {
 public:
  FetchedRowsSink(HeldRows& rows, std::atomic<int64_t>& bytes, std::stop_token stop)
      : rows_(rows), bytes_(bytes), stop_(std::move(stop)) {}

  void declare(std::vector<Field> /*fields*/) override {}
  void push(Batch batch) override {
    if (stop_.stop_requested()) throw Cancelled();
    if (batch.rows() == 0) return;
    rows_.add(batch);
    bytes_ += static_cast<int64_t>(batch.bytes());
  }

 private:
  HeldRows& rows_;
  std::atomic<int64_t>& bytes_;
  std::stop_token stop_;
};

}  // namespace

std::optional<int64_t> LeftRows::count() const {
  {
    const std::scoped_lock lock(mutex_);
    if (fetched_) return fetched_->rows();
  }
  return remote_->rows();
}

SharedRows LeftRows::fetch(const std::stop_token& stop) const {
  std::unique_lock lock(mutex_);
  if (!changed_.wait(lock, stop, [&] { return !fetching_; })) throw Cancelled();
  if (fetched_) return fetched_;
  fetching_ = true;
  lock.unlock();

  SharedRows whole;
  const AtExit done([&] {
    const std::scoped_lock relock(mutex_);
    fetched_ = whole;
    fetching_ = false;
    changed_.notify_all();
  });
  const auto rows = std::make_shared<HeldRows>(fields_, storage_);
  FetchedRowsSink sink(*rows, bytes_, stop);
  remote_->fetch(sink, stop);
  // A platform that was stopped may have left rows out.
  if (stop.stop_requested()) throw Cancelled();
  whole = rows;
  return rows;
}

}  // namespace dalang
