// Where a channel's batches wait: in memory while the budget lasts, and then on disk.
#pragma once

#include <filesystem>
#include <mutex>

#include "dalang/platform/batch.h"
#include "executor/memory_budget.h"
#include "support/file_descriptor.h"

namespace dalang {

struct StoredBatch {
  std::optional<Batch> batch;  ///< Nothing when it is on disk.
  MemoryBudget::Reservation memory;
  int64_t file_offset = 0;
  size_t file_bytes = 0;
};

/// Many threads may use it. Its file has no name, so nothing is left however the process ends.
class BatchStore {
 public:
  BatchStore(std::vector<Field> fields, MemoryBudget& budget, std::filesystem::path directory)
      : fields_(std::move(fields)), budget_(budget), directory_(std::move(directory)) {}

  /// Nothing when the batch does not fit in the budget.
  std::optional<StoredBatch> try_keep(const Batch& batch);
  /// Keeps the batch in memory even past the budget.
  StoredBatch keep(const Batch& batch);
  StoredBatch keep_or_spill(const Batch& batch);
  Batch load(const StoredBatch& stored) const;

  int64_t spilled_bytes() const { return spilled_bytes_; }

 private:
  void open_file();
  [[noreturn]] void fail(const std::string& reason) const;

  std::vector<Field> fields_;
  MemoryBudget& budget_;
  std::filesystem::path directory_;
  std::mutex open_mutex_;
  FileDescriptor file_;
  std::atomic<int64_t> spilled_bytes_ = 0;
};

}  // namespace dalang
