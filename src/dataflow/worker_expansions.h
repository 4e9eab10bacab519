#pragma once

#include "dataflow/worker_copies.h"

namespace dalang::detail {

/// A dataset's operator as steps in workers, with relational operators between them. `payload` rebuilds its kernel,
/// which is neither a source nor a Transform. It is null for the kinds that need only the elements' fields.
Expansion into_worker_steps(std::shared_ptr<const std::string> payload, SortRule rule);

}  // namespace dalang::detail
