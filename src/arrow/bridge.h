// Between our batches and libarrow's, and from its statuses to our errors.
#pragma once

#include <arrow/record_batch.h>
#include <arrow/result.h>

#include "dalang/error.h"
#include "dalang/platform/batch.h"

namespace dalang::ipc {

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw DataError(status.message());
}

template <class T>
T check(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

std::shared_ptr<arrow::Schema> to_arrow(const std::vector<Field>& fields);
std::shared_ptr<arrow::RecordBatch> to_arrow(const Batch& batch, const std::shared_ptr<arrow::Schema>& schema);
/// `batch` must have the layout of `types`.
Batch from_arrow(const arrow::RecordBatch& batch, const std::vector<Type>& types);

}  // namespace dalang::ipc
