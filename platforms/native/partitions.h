// Objects divided by the hash of their key, for operators whose state may not fit in memory.
#pragma once

#include "blame.h"
#include "consumer.h"

namespace dalang::native {

/// One input's objects. Workers add them, and once it is sealed, one thread at a time drains each partition.
/// A few objects are not divided at all, unless it is sealed.
class Partitions final : public Consumer {
 public:
  /// Without a hasher there is one partition. Each level divides by other bits.
  Partitions(const Runtime& runtime, const Label& label, const ElementType& type, Hasher hasher, unsigned level = 0);
  ~Partitions() override;

  Receiver& begin_part(const Part& part) override;
  void clear();

  /// Whether all the objects are still undivided.
  bool is_small() const;
  /// Gives the objects of one that is small.
  void drain_small(const std::function<void(const Elements&)>& visit);

  void seal();
  size_t size() const { return partitions_.size(); }
  size_t rows(size_t partition) const { return partitions_[partition].rows; }
  size_t bytes(size_t partition) const { return partitions_[partition].bytes; }
  void drain(size_t partition, const Part& part, const std::function<void(const Elements&)>& visit);
  /// Whether dividing the partition again could help: its objects do not all have one hash.
  bool can_divide(size_t partition) const { return partitions_[partition].is_mixed; }
  /// Drains a partition into the next level.
  std::unique_ptr<Partitions> divide(size_t partition, const Part& part);

 private:
  class Lane;
  struct Partition {
    std::vector<StoredBatch> batches;
    size_t rows = 0;
    size_t bytes = 0;
    uint64_t first_hash = 0;
    bool is_mixed = false;
  };

  void store(size_t partition, const Batch& batch, uint64_t first_hash, bool is_mixed);

  const Runtime& runtime_;
  const Label& label_;
  const ElementType& type_;
  Hasher hasher_;
  unsigned level_;
  BatchStore store_;
  PerWorker<Lane> lanes_;
  std::mutex mutex_;
  std::vector<Partition> partitions_;
  bool sealed_ = false;
};

/// The sealed inputs of one operator, whose equal keys are in partitions of the same number.
using PartitionSet = std::vector<Partitions*>;

/// Calls `visit` for a partition of the inputs that is not empty, or for its pieces if it is too big for one thread's
/// memory. Only the inputs from `first_held` on are held in memory, and so count.
void visit_partition(const Runtime& runtime, const PartitionSet& inputs, size_t first_held, size_t partition,
                     const Part& part, const std::function<void(const PartitionSet&, size_t partition)>& visit);

}  // namespace dalang::native
