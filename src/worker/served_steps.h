// The serving side of dataflow/worker_steps.h.
#pragma once

#include "dalang/platform/columns.h"
#include "worker/served_function.h"

namespace dalang::worker {

/// The step of that name among those that run a kernel, or null.
std::unique_ptr<ServedFunction> kernel_step(std::string_view step, const Call& call, native::Kernel kernel,
                                            const ChainPlace& place);
/// The same among those that need only fields.
std::unique_ptr<ServedFunction> row_step(std::string_view step, const Call& call, const ChainPlace& place);

/// Throws QueryError unless the fields have these types.
void expect_types(const std::vector<Field>& fields, const std::vector<Type>& types);

/// Builds the rows of a step whose fields are Blobs and numbers, and gives them in batches.
class StepOutput final : private BatchSink {
 public:
  explicit StepOutput(const std::vector<Field>& fields) : builder_(types_of(fields), kBatchRows, *this) {}

  ColumnBuilder& column(size_t index) { return builder_.column(index); }
  void end_row(ServedOutlet& out) {
    out_ = &out;
    builder_.end_row();
  }
  void flush() { builder_.flush(); }

 private:
  static constexpr size_t kBatchRows = 16384;

  void push(Batch batch) override { out_->give(std::move(batch)); }
  void declare(std::vector<Field> /*fields*/) override {}

  BatchBuilder builder_;
  ServedOutlet* out_ = nullptr;
};

}  // namespace dalang::worker
