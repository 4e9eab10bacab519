#include "dalang/dataflow/sinks.h"

namespace dalang::detail {

void ElementReceiver::receive(const std::vector<Field>& /*fields*/, BatchReader& batches) {
  const auto decoded = type_.make_buffer();
  while (const auto batch = batches.next()) {
    if (batch->rows() == 0) continue;
    if (const ElementType* held = batch->element_type(); held != nullptr && *held == type_) {
      take(batch->objects());
      continue;
    }
    decoded->decode(*batch, 0, batch->rows());
    take(decoded->elements());
    decoded->clear();
  }
}

}  // namespace dalang::detail
