#pragma once

#include "dalang/dataflow/step.h"

namespace dalang::plans {

/// If the step is a collection, the arguments of the `values` with the same rows. Throws DataError for text that is
/// not UTF-8.
std::optional<Arguments> collection_as_values(const Step& step);

/// The `names` and `types` that `values` and `cast` take.
Arguments typed_columns(const ElementType& type);

}  // namespace dalang::plans
