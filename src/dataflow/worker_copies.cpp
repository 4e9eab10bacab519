#include "dataflow/worker_copies.h"

#include <algorithm>
#include <atomic>

#include "dalang/dataflow/travel.h"
#include "dalang/error.h"
#include "dataflow/worker_expansions.h"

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

/// Whether its steps work on the elements' fields alone.
bool needs_no_kernel(const native::Kernel& kernel) {
  using namespace native;
  const auto is_one = []<class Body>(const Body& /*body*/) {
    return std::is_same_v<Body, Arrange> || std::is_same_v<Body, Number> || std::is_same_v<Body, Draw> ||
           std::is_same_v<Body, Take> || std::is_same_v<Body, Concatenate> || std::is_same_v<Body, Count>;
  };
  return std::visit(is_one, kernel.body);
}

}  // namespace

void allow_worker_copies() { copies_allowed = true; }

worker::Function function_in_copy(std::string label, std::shared_ptr<const std::string> payload) {
  worker::Function function;
  function.program = this_program();
  function.call.label = std::move(label);
  function.call.payload = std::move(payload);
  function.crossing_ns = kCrossingNs;
  return function;
}

void offer_to_workers(CustomOperator& op, SortRule rule) {
  if (!copies_allowed) return;
  const auto* kernel = op.find<native::Kernel>();
  if (kernel != nullptr && needs_no_kernel(*kernel)) return op.add(into_worker_steps(nullptr, rule));
  const auto* portable = op.find<PortableFunction>();
  if (portable == nullptr) return;

  std::shared_ptr<const std::string> payload;
  try {
    payload = std::make_shared<const std::string>(portable->id() + kEndOfId + portable->argument_bytes());
  } catch (const DataError& error) {
    op.stays_because = std::string("its arguments cannot be serialized: ") + error.what();
    return;
  }
  if (!std::holds_alternative<native::Transform>(kernel->body)) return op.add(into_worker_steps(payload, rule));

  worker::Function function = function_in_copy(op.name, payload);
  function.call.broadcasts = kernel->broadcasts;
  for (const ElementType* input : kernel->inputs) function.inputs.push_back(input->fields);
  function.cost_ns += kernel->cost_ns;
  op.add(std::move(function));
}

native::Kernel kernel_from_payload(std::string_view payload) {
  const std::string_view id = payload.substr(0, payload.find(kEndOfId));
  return restore_kernel(id, payload.substr(std::min(id.size() + 1, payload.size())));
}

}  // namespace dalang::detail

std::string dalang::why_not_in_workers(const CustomOperator& op) {
  if (op.stays_because) return *op.stays_because;
  const auto* kernel = op.find<native::Kernel>();
  if (kernel != nullptr && std::holds_alternative<native::Collection>(kernel->body)) {
    return "its elements are in this process";
  }
  if (kernel == nullptr || (op.find<PortableFunction>() == nullptr && !detail::needs_no_kernel(*kernel))) {
    return "it has no function for a worker";
  }
  if (op.find<Expansion>([](const Expansion& expansion) { return expansion.for_clusters; }) != nullptr) {
    return "it runs in workers only as several steps, with relational operators between them";
  }
  return "a C++ dataset leaves this process only if main() starts with worker::serve_if_worker()";
}
