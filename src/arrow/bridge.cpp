#include "bridge.h"

#include <arrow/c/bridge.h>

namespace dalang::ipc {

std::shared_ptr<arrow::Schema> to_arrow(const std::vector<Field>& fields) {
  ArrowSchema schema = make_arrow_schema(fields);
  return check(arrow::ImportSchema(&schema));
}

std::shared_ptr<arrow::RecordBatch> to_arrow(const Batch& batch, const std::shared_ptr<arrow::Schema>& schema) {
  ArrowArray view = batch.view(0, batch.rows());
  return check(arrow::ImportRecordBatch(&view, schema));
}

Batch from_arrow(const arrow::RecordBatch& batch, const std::vector<Type>& types) {
  ArrowArray array{};
  check(arrow::ExportRecordBatch(batch, &array));
  return {std::move(array), types};
}

}  // namespace dalang::ipc
