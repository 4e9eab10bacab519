// What every call of a user's Python function needs: the GIL, a way to stop it, its batches and its exception.
#pragma once

#include <optional>
#include <thread>

#include "binding.h"
#include "dalang/error.h"

namespace dalang::python {

/// What a FunctionError nests when the function failed in this process. Any thread may drop it.
class Raised : public std::runtime_error {
 public:
  Raised(const std::string& message, nb::object exception)
      : std::runtime_error(message), exception(share(std::move(exception))) {}

  std::shared_ptr<nb::object> exception;
};

/// A failure as `dalang._functions_host.describe` gives it.
struct PythonFailure {
  size_t position = 0;  ///< Of the function in its chain.
  std::string kind;     ///< As in the worker protocol.
  Raised raised;
};

/// These need the GIL.
nb::module_ host_module();
PythonFailure describe(const nb::python_error& error);
/// Takes over a struct of Arrow's C interface.
template <class Struct>
nb::object to_capsule(Struct exported) {
  const char* name = std::is_same_v<Struct, ArrowSchema>  ? "arrow_schema"
                     : std::is_same_v<Struct, ArrowArray> ? "arrow_array"
                                                          : "arrow_array_stream";
  return nb::capsule(new Struct(exported), name, [](void* pointer) noexcept {
    const std::unique_ptr<Struct> held(static_cast<Struct*>(pointer));
    if (held->release != nullptr) held->release(held.get());
  });
}
nb::object schema_capsule(const std::vector<Field>& fields);
nb::object array_capsule(const Batch& batch);
/// Takes over the array, whose columns must have these types.
Batch from_capsule(nb::handle capsule, const std::vector<Type>& types);

/// Raises an exception inside the Python code that this thread runs, once `stop` is set.
class Interrupter {
 public:
  explicit Interrupter(const std::stop_token& stop);
  Interrupter(const Interrupter&) = delete;
  Interrupter& operator=(const Interrupter&) = delete;
  ~Interrupter();

  /// Runs `work` with the GIL. Throws Cancelled if that is why it failed.
  template <class Work>
  auto run(const Work& work) {
    if (stop_.stop_requested()) throw Cancelled();
    const nb::gil_scoped_acquire gil;
    try {
      const Exposed exposed(*this);
      return work();
    } catch (const nb::python_error& error) {
      if (stop_.stop_requested()) throw Cancelled();
      throw describe(error);  // NOLINT(hicpp-exception-baseclass): callers turn it into an Error
    }
  }

 private:
  /// While the thread is in the user's code.
  struct Exposed {
    explicit Exposed(Interrupter& owner);
    Exposed(const Exposed&) = delete;
    Exposed& operator=(const Exposed&) = delete;
    ~Exposed();

    Interrupter& owner;
  };

  void keep_raising(const std::stop_token& ended);

  std::stop_token stop_;
  unsigned long thread_id_;  // NOLINT(google-runtime-int): Python's type
  bool is_exposed_ = false;  ///< The GIL guards it.
  std::jthread raiser_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace dalang::python
