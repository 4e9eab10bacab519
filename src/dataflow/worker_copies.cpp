#include "dataflow/worker_copies.h"

#include <algorithm>
#include <atomic>

#include "dalang/dataflow/travel.h"
#include "dalang/error.h"
#include "dalang/worker/function.h"

namespace dalang::detail {
namespace {

/// A payload is the function's id, this, and its arguments.
constexpr char kEndOfId = '\n';

/// A copy loads the library, with DuckDB, and then Arrow.
constexpr double kStartMs = 80;
/// Encoding or decoding an element of a few fields.
constexpr double kCrossingNs = 10;

std::atomic<bool> copies_allowed = false;

std::shared_ptr<const worker::Program> this_program() {
  // This path is the running build even after its file has been replaced, and ids hold only within one build.
  static const auto program = std::make_shared<const worker::Program>(
      worker::Program{.name = "this program", .command = {"/proc/self/exe"}, .environment = {}, .start_ms = kStartMs});
  return program;
}

}  // namespace

void allow_worker_copies() { copies_allowed = true; }

void offer_to_workers(CustomOperator& op) {
  const auto* portable = op.find<PortableFunction>();
  const auto* kernel = op.find<native::Kernel>();
  if (!copies_allowed || portable == nullptr || !std::holds_alternative<native::Transform>(kernel->body)) return;

  worker::Function function;
  try {
    function.call.payload = std::make_shared<const std::string>(portable->id() + kEndOfId + portable->argument_bytes());
  } catch (const DataError& error) {
    op.stays_because = std::string("its arguments cannot be serialized: ") + error.what();
    return;
  }
  function.program = this_program();
  function.call.label = op.name;
  function.call.broadcasts = kernel->broadcasts;
  for (const ElementType* input : kernel->inputs) function.inputs.push_back(input->fields);
  function.cost_ns += kernel->cost_ns;
  function.crossing_ns = kCrossingNs;
  op.add(std::move(function));
}

native::Kernel kernel_from_payload(std::string_view payload) {
  const std::string_view id = payload.substr(0, payload.find(kEndOfId));
  return restore_kernel(id, payload.substr(std::min(id.size() + 1, payload.size())));
}

}  // namespace dalang::detail
