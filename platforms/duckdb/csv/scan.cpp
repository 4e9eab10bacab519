#include "scan.h"

#include <condition_variable>
#include <deque>
#include <numeric>
#include <thread>
#include <utility>

namespace dalang::duck {
namespace {

/// A block and what is made of it should stay in a core's cache.
constexpr size_t kBlockBytes = size_t{256} << 10;
/// As in DuckDB's reader. So aggregates that depend on the order of rows see that of a small file.
constexpr double kBytesForThread = 8 << 20;
/// By then, DuckDB has started all the threads that it will, and a query that wants few rows has ended.
constexpr int64_t kBlocksBeforeHelpers = 8;
constexpr size_t kBlocksAheadForThread = 4;

/// Where the order of rows matters, DuckDB scans a table function on one thread. Threads of our own then parse the
/// blocks ahead of it.
class CsvScan {
 public:
  CsvScan(std::shared_ptr<CsvReads> reads, const ScanRequest& request)
      : reads_(std::move(reads)), schema_(*reads_->schema), fields_(request.fields), tally_(*reads_) {
    parts_.resize(schema_.parts.size());
    std::iota(parts_.begin(), parts_.end(), 0);
    if (request.parts)
      std::erase_if(parts_, [&](size_t part) { return !std::ranges::binary_search(*request.parts, part); });
    double bytes = 0;
    for (const size_t part : parts_) bytes += schema_.parts[part].survey.layout.file.text_bytes();
    if (schema_.options.parallel)
      threads_ = std::min(request.threads, static_cast<size_t>(bytes / kBytesForThread) + 1);
    if (schema_.options.takes_rejects() && !parts_.empty()) add_declared_fields();
  }

  CsvScan(const CsvScan&) = delete;
  CsvScan& operator=(const CsvScan&) = delete;

  ~CsvScan() {
    for (std::jthread& helper : helpers_) helper.request_stop();
    helpers_.clear();
    try {
      if (!is_reported_) tally_.report(false);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only figures are lost
    }
  }

  size_t threads() const { return threads_; }

  void add_cursor() {
    const std::scoped_lock lock(mutex_);
    ++cursors_;
  }

  /// Replaces `parsed` by the next block, or by null at the end.
  void next(std::unique_ptr<ParsedBlock>& parsed) {
    if (reads_->stop.stop_requested()) throw Cancelled();
    std::unique_lock lock(mutex_);
    if (parsed) spare_.push_back(std::move(parsed));
    if (failure_) std::rethrow_exception(failure_);
    if (cursors_ == 1 && taken_ == kBlocksBeforeHelpers) start_helpers();
    try {
      if (std::optional<Work> work = take(lock)) {
        if (work->failure) std::rethrow_exception(work->failure);
        parsed = std::move(work->parsed);
        tally_.add(*parsed);
        ++taken_;
      }
    } catch (const Declined&) {
      failure_ = std::current_exception();
      is_reported_ = true;
      if (reads_->log) reads_->log->withdraw(schema_.remarks);
      throw;
    } catch (...) {
      failure_ = std::current_exception();
      if (!std::exchange(is_reported_, true)) tally_.report(false);
      throw;
    }
    if (is_exhausted() && taken_ == claimed_ && !std::exchange(is_reported_, true)) {
      tally_.report(parts_.size() == schema_.parts.size());
    }
  }

 private:
  struct OpenFile {
    const CsvPart* part;
    std::unique_ptr<BlockReader> reader;
  };

  struct Work {
    std::unique_ptr<ParsedBlock> parsed;
    std::exception_ptr failure;
    bool is_done = false;
  };

  /// Which rows are rejected must not depend on the columns that a query uses.
  void add_declared_fields() {
    for (size_t field = 0; field < schema_.first_path_field; ++field) {
      const ColumnReading& reading = schema_.parts[0].columns[field].reading;
      const bool is_checked = !reading.declared.empty() && schema_.fields[field].type != TypeId::Text;
      if (is_checked && std::ranges::count(fields_, field) == 0) fields_.push_back(field);
    }
  }

  bool is_exhausted() const { return idle_.empty() && reading_ == 0 && next_part_ == parts_.size(); }
  /// With several cursors the order is free, and so several files are read at once.
  bool can_claim() const { return !idle_.empty() || (next_part_ < parts_.size() && (reading_ == 0 || cursors_ > 1)); }
  bool can_work_ahead() const { return can_claim() && ahead_.size() < kBlocksAheadForThread * threads_; }

  std::optional<Work> take(std::unique_lock<std::mutex>& lock) {
    while (ahead_.empty() || !ahead_.front().is_done) {
      if (can_claim() && (helpers_.empty() || cursors_ > 1)) {
        Work own;
        work_on(own, lock);
        return own;
      }
      if (ahead_.empty() && is_exhausted()) return std::nullopt;
      can_work_ahead() ? work_on(ahead_.emplace_back(), lock) : changed_.wait(lock);
    }
    Work first = std::move(ahead_.front());
    ahead_.pop_front();
    changed_.notify_all();
    return first;
  }

  void start_helpers() {
    while (helpers_.size() + 1 < threads_) {
      helpers_.emplace_back([this](const std::stop_token& stop) {
        std::unique_lock lock(mutex_);
        const auto is_over = [&] { return stop.stop_requested() || cursors_ > 1 || is_exhausted(); };
        while (changed_.wait(lock, stop, [&] { return can_work_ahead() || is_over(); }) && !is_over()) {
          work_on(ahead_.emplace_back(), lock);
        }
      });
    }
  }

  /// Claims the next block, and reads and parses it without the lock.
  void work_on(Work& work, std::unique_lock<std::mutex>& lock) {
    if (idle_.empty()) idle_.push_back({&schema_.parts[parts_[next_part_++]]});
    OpenFile file = pop(idle_);
    work.parsed = spare_.empty() ? std::make_unique<ParsedBlock>() : pop(spare_);
    ParsedBlock& parsed = *work.parsed;
    parsed.part = file.part;
    ++claimed_;
    ++reading_;
    unlocked(work, lock, [&] {
      if (!file.reader)
        file.reader = std::make_unique<BlockReader>(file.part->survey.layout, schema_.options, kBlockBytes);
      file.reader->next(parsed.block);
    });
    --reading_;
    if (!work.failure && !parsed.block.is_last) idle_.push_back(std::move(file));
    changed_.notify_all();
    if (!work.failure) unlocked(work, lock, [&] { parse_block(schema_, fields_, reads_->connect, parsed); });
    work.is_done = true;
    changed_.notify_all();
  }

  template <class Step>
  void unlocked(Work& work, std::unique_lock<std::mutex>& lock, const Step& step) {
    lock.unlock();
    try {
      step();
    } catch (const SampleTooShort& cause) {
      work.failure = std::make_exception_ptr(Declined(reads_->instance, sampling_feature(reads_->table), cause.what()));
    } catch (...) {
      work.failure = std::current_exception();
    }
    lock.lock();
  }

  template <class T>
  static T pop(std::vector<T>& items) {
    T last = std::move(items.back());
    items.pop_back();
    return last;
  }

  const std::shared_ptr<CsvReads> reads_;
  const CsvSchema& schema_;
  std::vector<size_t> fields_;
  std::vector<size_t> parts_;
  size_t threads_ = 1;

  std::mutex mutex_;  ///< Guards what follows.
  std::condition_variable_any changed_;
  size_t cursors_ = 0;
  size_t next_part_ = 0;
  std::vector<OpenFile> idle_;
  size_t reading_ = 0;      ///< The open files that are not idle.
  std::deque<Work> ahead_;  ///< In the order of the rows.
  std::vector<std::unique_ptr<ParsedBlock>> spare_;
  int64_t claimed_ = 0;
  int64_t taken_ = 0;
  ScanTally tally_;
  bool is_reported_ = false;
  std::exception_ptr failure_;
  std::vector<std::jthread> helpers_;
};

}  // namespace

StartedScan start_csv_scan(std::shared_ptr<CsvReads> reads, const ScanRequest& request) {
  const auto scan = std::make_shared<CsvScan>(std::move(reads), request);
  const auto cursor = [scan]() -> ScanCursor {
    scan->add_cursor();
    return [scan, held = std::make_shared<std::unique_ptr<ParsedBlock>>()]() -> const ScannedRows* {
      scan->next(*held);
      return *held ? &(*held)->rows : nullptr;
    };
  };
  return {scan->threads(), cursor};
}

}  // namespace dalang::duck
