#pragma once

#include "consumer.h"

namespace dalang::native {

/// Batches in order, to be read many times or at random. They spill past the budget.
class Held {
 public:
  Held(const Runtime& runtime, std::vector<Field> fields);

  void add(const Batch& batch);
  /// For a batch whose memory its other owner counts.
  void add_shared(const Batch& batch);
  void clear();

  size_t batches() const { return batches_.size(); }
  size_t rows() const { return starts_.back(); }
  bool is_resident() const { return resident_; }
  /// The position of a batch's first row. That of the batch after the last is rows().
  size_t start_of(size_t batch) const { return starts_[batch]; }
  size_t batch_with(size_t position) const;
  /// The objects of a batch. If it is on disk, `loaded` then owns them.
  Elements objects(size_t batch, std::optional<Batch>& loaded) const;

  void read(const Deliver& deliver) const;
  /// Reads it for the last time, so that objects can be moved.
  void drain(const Deliver& deliver);

 private:
  void append(StoredBatch stored);

  const Runtime& runtime_;
  BatchStore store_;
  std::vector<StoredBatch> batches_;
  std::vector<size_t> starts_{0};
  /// Apart from the batches, so that random access touches little memory.
  std::vector<void*> addresses_;
  bool resident_ = true;
};

}  // namespace dalang::native
