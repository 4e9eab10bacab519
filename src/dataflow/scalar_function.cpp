#include "dalang/dataflow/scalar_function.h"

#include <fmt/format.h>

#include "context/context_state.h"
#include "dalang/dataflow/scalar_call.h"
#include "dalang/text.h"

namespace dalang {

void Context::add_function(ScalarFunction function) {
  if (!function.call) {
    throw UsageError(fmt::format("cannot add the function {}: it has no body", quote_name(printable(function.name))));
  }
  auto call = [name = function.name, body = std::move(function.call)](const Batch& arguments) {
    try {
      return body(arguments);
    } catch (...) {
      if (current_scalar_call().stop.stop_requested()) throw Cancelled();
      throw FunctionError(name);
    }
  };
  state_->database->add_function({std::move(function.name), std::move(function.parameters), std::move(function.result),
                                  std::move(call), function.is_volatile});
}

void detail::decode_argument(const Batch& arguments, size_t position, const Codec& codec, void* objects) {
  try {
    // Views stay valid: the selection shares the memory of `arguments`.
    const Batch column = arguments.select({position}, {codec.fields()[0].type});
    codec.decode(column, 0, {objects, static_cast<size_t>(arguments.rows()), true});
  } catch (const DataError& error) {
    throw DataError(fmt::format("argument {}: {}", position + 1, error.what()));
  }
}

}  // namespace dalang
