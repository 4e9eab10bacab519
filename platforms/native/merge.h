// Merges sorted runs, stably and in parallel.
#pragma once

#include "blame.h"
#include "held.h"

namespace dalang::native {

/// Sorted objects, read through a window that moves along them.
class SortedRun {
 public:
  /// Some objects, and what keeps them alive.
  struct Slice {
    Elements objects;
    std::optional<Batch> owner;
  };

  /// One that stays in memory.
  SortedRun(const Runtime& runtime, Batch objects);
  /// One that is on disk, to which add() appends.
  SortedRun(const ElementType& type, BatchStore& store) : type_(&type), store_(&store) {}
  void add(const Runtime& runtime, const Elements& objects);

  /// Reads on from the disk if the window is empty. If it then still is, the run has ended.
  void load();
  Elements window() const { return type_->slice(rest_.objects, 0, std::min(rest_.objects.size, kPartRows)); }
  /// Takes the first objects of the window.
  Slice advance(size_t count);

 private:
  const ElementType* type_;
  BatchStore* store_ = nullptr;
  std::vector<StoredBatch> spilled_;
  size_t next_ = 0;
  Slice rest_;
  MemoryBudget::Reservation memory_;
};

/// Merging more runs at once would take too much memory for their windows.
constexpr size_t kMostMergedRuns = 32;

/// Gives the objects of all runs in order. Equal ones come in the order of their runs.
void merge_runs(const Runtime& runtime, const Label& label, const ElementType& type, const Arrange& body,
                std::span<SortedRun> runs, Consumer& consumer);

}  // namespace dalang::native
