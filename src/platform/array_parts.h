// Makes arrays of Arrow's C data interface, each node of which can be released on its own.
#pragma once

#include <memory>
#include <vector>

#include "dalang/arrow_c.h"

namespace dalang {

struct ReleaseArray {
  void operator()(ArrowArray* array) const {
    if (array->release != nullptr) array->release(array);
    delete array;
  }
};
using OwnedArray = std::unique_ptr<ArrowArray, ReleaseArray>;

/// Moves an array, leaving `array` released.
OwnedArray take_array(ArrowArray&& array);

struct ArrayParts {
  int64_t length = 0;
  int64_t null_count = 0;
  int64_t offset = 0;
  std::vector<const void*> buffers;
  std::vector<OwnedArray> children;
  std::shared_ptr<const void> owner;  ///< Keeps the buffers alive.
};

/// The caller releases the result.
ArrowArray export_array(ArrayParts parts);

/// Some rows of `array`, in the same buffers, which `owner` keeps alive. The caller releases the result.
ArrowArray slice_array(const ArrowArray& array, int64_t first, int64_t count, const std::shared_ptr<const void>& owner);

}  // namespace dalang
