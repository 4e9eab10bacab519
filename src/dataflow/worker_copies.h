// Datasets' functions in copies of this program, on the platform `worker`.
#pragma once

#include "dalang/native/kernel.h"

namespace dalang::detail {

/// Says that this program serves when it is started as a worker. Any other would just run its main() again.
void allow_worker_copies();

/// Adds a worker::Function if copies are allowed, and the operator goes element by element with a function that
/// travels.
void offer_to_workers(CustomOperator& op);

/// In a copy, the kernel of such a function. Throws as restore_kernel() does.
native::Kernel kernel_from_payload(std::string_view payload);

}  // namespace dalang::detail
