// Where batches wait: in memory while the budget lasts, and then on disk.
#pragma once

#include <filesystem>
#include <mutex>

#include "dalang/platform/batch.h"
#include "dalang/platform/memory_budget.h"

namespace DALANG_API dalang {

/// The memory and the disk that a job may use. Copies share them.
struct Storage {
  std::shared_ptr<MemoryBudget> budget;
  std::filesystem::path directory;
  /// Counts the bytes that the job has spilled.
  std::shared_ptr<std::atomic<int64_t>> spilled_bytes = std::make_shared<std::atomic<int64_t>>(0);
};

/// A batch that a BatchStore has. It must not outlive the store.
struct StoredBatch {
  std::optional<Batch> batch;  ///< Nothing when it is on disk.
  MemoryBudget::Reservation memory;
  int64_t rows = 0;
  int64_t file_offset = 0;
  size_t file_bytes = 0;
  const ElementType* element_type = nullptr;  ///< Of the objects that it held before it went to disk.
};

/// Many threads may use it. Its file has no name, so nothing is left however the process ends, and is freed with it.
class BatchStore {
 public:
  BatchStore(std::vector<Field> fields, Storage storage);
  ~BatchStore();

  /// Nothing when the batch does not fit in the budget.
  std::optional<StoredBatch> try_keep(const Batch& batch);
  /// Keeps the batch in memory even past the budget.
  StoredBatch keep(const Batch& batch);
  /// These throw SourceError if the disk fails.
  StoredBatch spill(const Batch& batch);
  StoredBatch keep_or_spill(const Batch& batch);
  Batch load(const StoredBatch& stored) const;
  /// Frees the disk, once no stored batch is left and no other thread uses the store.
  void reset();

 private:
  class File;

  std::vector<Field> fields_;
  Storage storage_;
  std::unique_ptr<File> file_;
};

/// Rows that are kept whole, to be read any number of times.
class HeldRows {
 public:
  HeldRows(std::vector<Field> fields, Storage storage) : store_(std::move(fields), std::move(storage)) {}

  /// Many threads may add at once, but none while another reads.
  void add(const Batch& batch);
  void clear();
  size_t batches() const { return batches_.size(); }
  int64_t rows() const { return rows_; }
  Batch at(size_t index) const { return store_.load(batches_[index]); }
  /// Gives the batches in order. It must not outlive this, and throws Cancelled once `stop` is set.
  std::unique_ptr<BatchReader> reader(std::stop_token stop = {}) const;

 private:
  BatchStore store_;
  std::mutex mutex_;
  std::vector<StoredBatch> batches_;
  int64_t rows_ = 0;
};

/// Adds each batch to rows that are held.
class HeldRowsSink final : public BatchSink {
 public:
  explicit HeldRowsSink(HeldRows& rows) : rows_(rows) {}
  void declare(std::vector<Field> /*fields*/) override {}
  void push(Batch batch) override { rows_.add(batch); }

 private:
  HeldRows& rows_;
};

}  // namespace DALANG_API dalang
