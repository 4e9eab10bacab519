#pragma once

#include "worker/row_adapter.h"
#include "worker/served_function.h"

namespace dalang::worker {

/// Past this, a step gives the partial results that it has, so that a worker's memory stays small.
constexpr size_t kMostHeldBytes = size_t{64} << 20;

/// A function that runs a kernel, and keeps that kernel's broadcasts.
class KernelCaller : public ServedFunction {
 public:
  const std::vector<Field>& fields() const override { return kernel_.output->fields; }
  const ElementType* gives() const override { return kernel_.output; }
  void check_broadcast(size_t position, const std::vector<Field>& fields) const override;
  void broadcast(size_t position, IpcRows rows) override;

 protected:
  /// The columns of a dataset are in the order of its type's fields, whatever a plan has come to call them. Only a
  /// named function `uses_names`.
  KernelCaller(native::Kernel kernel, bool uses_names);

  const native::Kernel& kernel() const { return kernel_; }
  native::Broadcasts broadcasts() const { return broadcasts_; }
  RowAdapter adapter(size_t input, const std::vector<Field>& fields) const;

 private:
  size_t input_of(size_t broadcast) const { return kernel_.inputs.size() - kernel_.broadcasts + broadcast; }

  native::Kernel kernel_;
  bool uses_names_;
  std::vector<std::shared_ptr<const void>> vectors_;
  std::vector<const void*> broadcasts_;
};

/// Gives `take` the rows as objects, a block at a time. `buffer` is of their type, and is left empty.
void decode_in_blocks(const Batch& rows, ElementBuffer& buffer, const std::function<void(const Elements&)>& take);

}  // namespace dalang::worker
