#pragma once

#include "producer.h"

namespace dalang::native {

/// An operator's broadcast inputs, each as a vector that is made again only when its rows change.
class BroadcastInputs {
 public:
  BroadcastInputs(const Runtime& runtime, const std::vector<ProducerPtr>& sources);

  /// Brings them up to date. The span is the same each time.
  Broadcasts load();
  Broadcasts loaded() const { return vectors_; }

 private:
  struct Entry {
    ProducerPtr source;
    std::unique_ptr<ElementBuffer> buffer;
    uint64_t version = 0;
    std::shared_ptr<const void> vector;
    Footprint footprint;
  };

  const Runtime& runtime_;
  std::vector<Entry> entries_;
  std::vector<const void*> vectors_;
};

}  // namespace dalang::native
