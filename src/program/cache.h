#pragma once

#include <mutex>

#include "dalang/platform/storage.h"

namespace dalang {

/// The rows of a `cache` step, from the first job that computed them and succeeded. Many threads may use it.
class Cache {
 public:
  struct Contents {
    std::vector<Field> fields;
    std::shared_ptr<const HeldRows> rows;
  };

  std::optional<Contents> contents() const {
    const std::scoped_lock lock(mutex_);
    return contents_;
  }
  void fill(Contents contents) {
    const std::scoped_lock lock(mutex_);
    if (!contents_) contents_ = std::move(contents);
  }

 private:
  mutable std::mutex mutex_;
  std::optional<Contents> contents_;
};

}  // namespace dalang
