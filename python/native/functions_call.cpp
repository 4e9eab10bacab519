#include "functions_call.h"

#include <nanobind/stl/string.h>

#include <condition_variable>
#include <mutex>

namespace dalang::python {
namespace {

/// A call that ends by itself within this is left alone, as when a limit has all its rows.
constexpr std::chrono::milliseconds kBetweenInterrupts(50);

}  // namespace

nb::module_ host_module() { return nb::module_::import_("dalang._functions_host"); }

PythonFailure describe(const nb::python_error& error) {
  const nb::object parts = host_module().attr("describe")(error.value());
  return {.position = nb::cast<size_t>(parts[0]),
          .kind = nb::cast<std::string>(parts[1]),
          .raised = Raised(nb::cast<std::string>(parts[2]), parts[3])};
}

nb::object schema_capsule(const std::vector<Field>& fields) { return to_capsule(make_arrow_schema(fields)); }

nb::object array_capsule(const Batch& batch) { return to_capsule(batch.view(0, batch.rows())); }

Batch from_capsule(nb::handle capsule, const std::vector<Type>& types) {
  auto* const array = static_cast<ArrowArray*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array"));
  if (array == nullptr) throw nb::python_error();
  return {std::exchange(*array, {}), types};
}

Interrupter::Interrupter(const std::stop_token& stop) : stop_(stop), thread_id_(PyThread_get_thread_ident()) {
  // Whoever cancels may hold a lock that a thread with the GIL wants, so another thread waits for the GIL.
  on_stop_.emplace(stop,
                   [this] { raiser_ = std::jthread([this](const std::stop_token& ended) { keep_raising(ended); }); });
}

Interrupter::~Interrupter() {
  on_stop_.reset();
  if (!raiser_.joinable()) return;
  const WithoutGil released;
  raiser_ = {};
}

/// Again and again, since a bare `except` swallows one.
void Interrupter::keep_raising(const std::stop_token& ended) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any pause;
  while (!pause.wait_for(lock, ended, kBetweenInterrupts, [&] { return ended.stop_requested(); })) {
    const nb::gil_scoped_acquire gil;
    // The type of Ctrl-C's exception, which careful code lets pass.
    if (is_exposed_) PyThreadState_SetAsyncExc(thread_id_, PyExc_KeyboardInterrupt);
  }
}

Interrupter::Exposed::Exposed(Interrupter& owner) : owner(owner) { owner.is_exposed_ = true; }

Interrupter::Exposed::~Exposed() {
  owner.is_exposed_ = false;
  if (owner.stop_.stop_requested()) PyThreadState_SetAsyncExc(owner.thread_id_, nullptr);
}

}  // namespace dalang::python
