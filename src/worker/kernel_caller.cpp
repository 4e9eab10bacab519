#include "worker/kernel_caller.h"

#include <algorithm>

namespace dalang::worker {

KernelCaller::KernelCaller(native::Kernel kernel, bool uses_names)
    : kernel_(std::move(kernel)),
      uses_names_(uses_names),
      vectors_(kernel_.broadcasts),
      broadcasts_(kernel_.broadcasts) {}

void KernelCaller::check_broadcast(size_t position, const std::vector<Field>& fields) const {
  static_cast<void>(adapter(input_of(position), fields));
}

void KernelCaller::broadcast(size_t position, IpcRows rows) {
  const RowAdapter columns = adapter(input_of(position), rows.fields);
  const ElementType& type = *kernel_.inputs[input_of(position)];
  const auto all = type.make_buffer();
  for (const Batch& batch : rows.batches) all->decode(columns.adapt(batch), 0, batch.rows());
  vectors_[position] = type.make_vector(all->elements());
  broadcasts_[position] = vectors_[position].get();
}

RowAdapter KernelCaller::adapter(size_t input, const std::vector<Field>& fields) const {
  const ElementType& type = *kernel_.inputs.at(input);
  return {fields, type, uses_names_ && type.shape == ElementType::Shape::Named};
}

void decode_in_blocks(const Batch& rows, ElementBuffer& buffer, const std::function<void(const Elements&)>& take) {
  const auto block = static_cast<int64_t>(native::block_size(buffer.type().size));
  for (int64_t first = 0; first < rows.rows(); first += block) {
    buffer.decode(rows, first, std::min(block, rows.rows() - first));
    take(buffer.elements());
    buffer.clear();
  }
}

}  // namespace dalang::worker
