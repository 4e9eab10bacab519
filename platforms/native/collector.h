#pragma once

#include "consumer.h"

namespace dalang::native {

/// Ends a pipeline: turns its parts into batches, and delivers them in order. The stage's thread delivers its own
/// part as it goes if all before it are done. Other parts wait, on disk if they are big.
///
/// The batches hold objects, or Arrow with unchecked strings if the type borrows.
class Collector final : public Consumer {
 public:
  Collector(const Runtime& runtime, const ElementType& type);
  ~Collector() override;

  /// `deliver` must outlive the waves that follow.
  Collector& to(const Deliver& deliver);
  /// Makes a batch of each block at once, for a reader that may need no further one.
  void hurry() { hurried_ = true; }

  bool buffers() const override { return true; }
  void begin_wave(size_t parts) override;
  Receiver& begin_part(const Part& part) override;
  void end_part(const Part& part) override;
  void catch_up() override;
  void end_wave() override { catch_up(); }

 private:
  class Lane;
  struct Waiting {
    std::mutex mutex;  ///< The part whose turn it is may be delivered while a worker adds to it.
    std::vector<StoredBatch> batches;
    std::atomic<bool> done = false;
  };

  void add(const Part& part, Batch batch);
  void deliver_waiting(size_t index);

  const Runtime& runtime_;
  const ElementType& type_;
  const Deliver* deliver_ = nullptr;
  BatchStore store_;
  PerWorker<Lane> lanes_;
  std::vector<Waiting> waiting_;
  size_t parts_ = 0;
  size_t turn_ = 0;
  bool hurried_ = false;
};

}  // namespace dalang::native
