// Tables over Arrow data that another library has in memory.
#include "dalang/context.h"
#include "dalang/native/kernel.h"
#include "dalang/plan/column_source.h"
#include "dalang/platform/arrow_ipc.h"
#include "program/steps.h"

namespace dalang {
namespace {

Table table_of(const std::shared_ptr<ContextState>& context, const std::shared_ptr<const ColumnSource>& source) {
  CustomOperator op{.name = "from_arrow", .fields = source->fields(), .order = CustomOperator::Order::Fixed};
  op.estimate = [rows = source->rows()](const std::vector<Cardinality>&) {
    return Cardinality::exact(static_cast<double>(rows));
  };
  native::Kernel kernel;
  kernel.body = native::BatchSource{[source](const std::stop_token& /*stop*/) {
    std::vector<size_t> all;
    while (all.size() < source->fields().size()) all.push_back(all.size());
    return source->read(std::move(all));
  }};
  op.add(std::move(kernel));
  op.implementations.push_back(source);
  return Table(Flow{context, steps::make({.custom = std::make_shared<const CustomOperator>(std::move(op))})});
}

}  // namespace

Table Context::from_arrow(ArrowArrayStream&& stream) const {
  if (stream.release == nullptr) throw UsageError("the Arrow stream was read or released already");
  return table_of(state_, ArrowIpc::get().adopt(std::move(stream)));
}

Table Context::from_arrow(ArrowSchema&& schema, ArrowArray&& array) const {
  if (schema.release == nullptr || array.release == nullptr) throw UsageError("the Arrow array was released already");
  return table_of(state_, ArrowIpc::get().adopt(std::move(schema), std::move(array)));
}

}  // namespace dalang
