// Datasets' operators in copies of this program: on the platform `worker`, or on a cluster.
#pragma once

#include "dalang/native/kernel.h"
#include "dalang/worker/function.h"

namespace dalang::detail {

/// Says that this program serves when it is started as a worker. Any other would just run its main() again.
void allow_worker_copies();

/// The order that an Arrange gives.
struct SortRule {
  size_t key_fields = 0;  ///< It goes by so many of the first fields.
  bool descending = false;
};

/// If copies are allowed and the kernel can be rebuilt in one, adds a worker::Function for an operator that goes
/// element by element, and an Expansion into such functions for any other.
void offer_to_workers(CustomOperator& op, SortRule rule = {});

/// A function that a copy of this program runs. `payload` is null for one that needs no kernel.
worker::Function function_in_copy(std::string label, std::shared_ptr<const std::string> payload);

/// In a copy, the kernel of such a function. Throws as restore_kernel() does.
native::Kernel kernel_from_payload(std::string_view payload);

}  // namespace dalang::detail
