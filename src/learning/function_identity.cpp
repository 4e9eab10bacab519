#include "learning/function_identity.h"

#include <mutex>

#include "dalang/dataflow/operators.h"
#include "dalang/worker/function.h"
#include "dataflow/loaded_module.h"
#include "learning/hashing.h"

namespace dalang {
namespace {

/// The build of the program or library that holds the code, and its place there.
uint64_t place_of(const void* code) {
  static std::mutex mutex;
  static std::map<uintptr_t, uint64_t> builds;
  const LoadedModule module = LoadedModule::holding(code);
  const std::scoped_lock lock(mutex);
  const auto [build, is_new] = builds.try_emplace(module.base());
  if (is_new) build->second = stable_hash(module.build());
  return hash_pair(build->second, reinterpret_cast<uintptr_t>(code) - module.base());
}

template <class Function>
uint64_t type_of(const Function& function) {
  return stable_hash(function.target_type().name());
}

/// The datasets' kernels all have one type of maker, so only its code tells them apart.
template <class Interface>
uint64_t maker_of(const std::function<std::unique_ptr<Interface>()>& make) {
  const auto* factory = make.template target<detail::Factory<Interface>>();
  return factory != nullptr ? place_of(reinterpret_cast<const void*>(factory->make)) : type_of(make);
}

uint64_t code_of(const native::Kernel& kernel) {
  return std::visit(Overloaded{
                        [](const native::Transform& transform) { return maker_of(transform.make); },
                        [](const native::Accumulate& accumulate) { return maker_of(accumulate.make); },
                        [](const native::Match& match) { return type_of(match.make); },
                        [](const native::Arrange& arrange) { return type_of(arrange.sort); },
                        [](const native::BatchSource& source) { return type_of(source.open); },
                        [](const auto&) { return uint64_t{0}; },
                    },
                    kernel.body);
}

/// A pickle starts with its code, and may go on with megabytes of data.
uint64_t code_of(const worker::Function& function) {
  constexpr size_t kTellingBytes = 64 << 10;
  const worker::Call& call = function.call;
  uint64_t hash = hash_pair(stable_hash(call.name), stable_hash(call.label));
  if (function.program) hash = hash_pair(hash, stable_hash(function.program->name));
  if (!call.payload) return hash;
  return hash_pair(hash, stable_hash(std::string_view(*call.payload).substr(0, kTellingBytes)));
}

}  // namespace

uint64_t function_identity(const Extension& extension) {
  const CustomOperator& op = *extension.op;
  const uint64_t names = hash_pair(stable_hash(op.name), stable_hash(extension.hints.name));
  if (!calls_user_function(op)) return names;
  const auto* kernel = op.find<native::Kernel>();
  return hash_pair(names, kernel != nullptr ? code_of(*kernel) : code_of(*op.find<worker::Function>()));
}

bool calls_user_function(const CustomOperator& op) {
  const auto* kernel = op.find<native::Kernel>();
  return kernel != nullptr ? kernel->calls_function : op.find<worker::Function>() != nullptr;
}

}  // namespace dalang
