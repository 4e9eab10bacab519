#include "whole_runs.h"

#include <mutex>
#include <string>
#include <utility>

#include "dalang/platform/columns.h"

namespace dalang::worker {
namespace {

Type row_type(const std::vector<Type>& types) {
  std::vector<std::string> names;
  while (names.size() < types.size()) names.push_back(std::to_string(names.size()));
  return Type::structure(std::move(names), types);
}

class RunReader final : public BatchReader {
 public:
  RunReader(BatchReader& sorted, std::vector<Type> types)
      : sorted_(sorted), types_(std::move(types)), held_(row_type(types_)) {}

  std::optional<Batch> next() override {
    const std::scoped_lock lock(mutex_);
    while (const auto batch = sorted_.next()) {
      if (batch->rows() == 0) continue;
      const ColumnView keys(batch->column(0));
      const std::string_view last = keys.bytes(batch->rows() - 1);
      int64_t start = batch->rows() - 1;
      while (start > 0 && keys.bytes(start - 1) == last) --start;

      hold(*batch, 0, start);
      std::optional<Batch> complete = last != open_key_ ? take_held() : std::nullopt;
      hold(*batch, start, batch->rows());
      open_key_ = last;
      if (complete) return complete;
    }
    return take_held();
  }

 private:
  void hold(const Batch& batch, int64_t first, int64_t end) {
    for (size_t column = 0; column < types_.size(); ++column) {
      const ColumnView values(batch.column(column));
      for (int64_t row = first; row < end; ++row) held_.member(column).add_bytes(values.bytes(row));
    }
    held_.end_rows(static_cast<size_t>(end - first));
    holds_rows_ = holds_rows_ || end > first;
  }

  std::optional<Batch> take_held() {
    if (!std::exchange(holds_rows_, false)) return std::nullopt;
    return Batch(held_.finish(), types_);
  }

  BatchReader& sorted_;
  std::vector<Type> types_;
  std::mutex mutex_;
  /// Between calls, one run that may go on. A BatchBuilder would cut a long one.
  ColumnBuilder held_;
  bool holds_rows_ = false;
  std::string open_key_;  ///< That run's.
};

}  // namespace

std::unique_ptr<BatchReader> whole_runs(BatchReader& sorted, std::vector<Type> types) {
  return std::make_unique<RunReader>(sorted, std::move(types));
}

}  // namespace dalang::worker
