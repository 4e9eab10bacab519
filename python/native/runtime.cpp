// The module's entry, and how C++ threads and errors meet the interpreter.
#include <nanobind/stl/string_view.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "binding.h"
#include "functions.h"

namespace dalang::python {
namespace {

std::atomic<uint64_t> forks = 0;

/// All that runs on other threads, which must have ended before the interpreter does.
struct Running {
  std::mutex mutex;
  std::condition_variable changed;
  std::list<std::stop_source> work;
  std::vector<std::pair<const ContextState*, std::weak_ptr<BatchStream>>> streams;
  std::optional<std::thread::id> exiting_thread;

  /// Exit handlers that run after ours may still use the package, but daemon threads must leave it.
  bool dismisses_this_thread() const { return exiting_thread && exiting_thread != std::this_thread::get_id(); }
};

/// It is never destroyed, since daemon threads outlive static objects. A forked child gets its own.
Running* running = nullptr;

/// A daemon thread that asks for the GIL while the interpreter ends is unwound, which would abort in a destructor.
template <class Take>
void take_gil_or_sleep(const Take& take) {
  try {
    take();
  } catch (...) {
    while (true) pause();
  }
}

class RegisteredWork {
 public:
  RegisteredWork() {
    const std::scoped_lock lock(all_.mutex);
    entry_ = all_.work.emplace(all_.work.end());
    if (all_.dismisses_this_thread()) entry_->request_stop();
  }
  RegisteredWork(const RegisteredWork&) = delete;
  RegisteredWork& operator=(const RegisteredWork&) = delete;
  ~RegisteredWork() {
    const std::scoped_lock lock(all_.mutex);
    all_.work.erase(entry_);
    all_.changed.notify_all();
  }

  std::stop_source stop() const { return *entry_; }

 private:
  Running& all_ = *running;
  std::list<std::stop_source>::iterator entry_;
};

void stop_all() {
  const WithoutGil released;
  std::list<std::stop_source> work;
  {
    const std::scoped_lock lock(running->mutex);
    running->exiting_thread = std::this_thread::get_id();
    work = running->work;
  }
  for (auto& each : work) each.request_stop();
  close_streams(nullptr);
  std::unique_lock lock(running->mutex);
  running->changed.wait(lock, [] { return running->work.empty(); });
}

bool is_dismissed() {
  const std::scoped_lock lock(running->mutex);
  return running->dismisses_this_thread();
}

template <class Kind>
bool is(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

const char* class_of(const Error& error) {
  if (is<UsageError>(error)) return "UsageError";
  if (is<QueryError>(error)) return "QueryError";
  if (is<TransientError>(error)) return "TransientError";
  if (is<SourceError>(error)) return "SourceError";
  if (is<TimedOut>(error)) return "TimedOut";
  if (is<AssertionFailed>(error)) return "AssertionFailed";
  if (is<DataError>(error)) return "DataError";
  if (is<FunctionError>(error)) return "FunctionError";
  if (is<Cancelled>(error)) return "Cancelled";
  return is<InternalError>(error) ? "InternalError" : "Error";
}

void raise_in_python(const Error& error) {
  // Python ends a thread on SystemExit without a word.
  if (is<Cancelled>(error) && is_dismissed()) return PyErr_SetNone(PyExc_SystemExit);
  const nb::object type = nb::module_::import_("dalang._errors").attr(class_of(error));
  const nb::object raised = type(to_text(error.what()));
  if (const auto* failure = dynamic_cast<const FunctionError*>(&error)) {
    raised.attr("operator_name") = to_text(failure->operator_name());
    raised.attr("__cause__") = cause_of(*failure);
  }
  PyErr_SetObject(type.ptr(), raised.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    try {
      raise_in_python(error);
    } catch (nb::python_error& meanwhile) {
      meanwhile.restore();  // Such as Ctrl-C. nanobind would abort on it here.
    }
  }
}

}  // namespace

WithoutGil::WithoutGil() {
  // The stable ABI cannot tell whether this thread has the GIL, only that one which Python does not know has not.
  if (PyGILState_GetThisThreadState() == nullptr) return;
  take_gil_or_sleep([&] { state_ = PyGILState_Ensure(); });
  thread_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
  if (thread_ == nullptr) return;
  take_gil_or_sleep([&] { PyEval_RestoreThread(thread_); });
  PyGILState_Release(state_);
}

uint64_t process_generation() { return forks; }

std::shared_ptr<nb::object> share(nb::object object) {
  return {new nb::object(std::move(object)), [](nb::object* shared) {
            PyObject* reference = std::unique_ptr<nb::object>(shared)->release().ptr();
            if (Py_IsInitialized() == 0) return;
            take_gil_or_sleep([&] {
              const PyGILState_STATE state = PyGILState_Ensure();
              Py_XDECREF(reference);
              PyGILState_Release(state);
            });
          }};
}

void require_generation(uint64_t generation) {
  if (generation == process_generation()) return;
  throw UsageError(
      "the context was made before this process was forked, and its threads and connections stayed with the parent. "
      "Make a new Context here, or start processes with the method 'spawn'.");
}

void refuse_closed() { throw UsageError("the context is closed"); }

void check_signals() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

void run_interruptibly(const std::function<void(const std::stop_token&)>& work, nb::handle tick) {
  std::stop_source stop(std::nostopstate);
  std::future<void> done;
  {
    auto registered = std::make_unique<RegisteredWork>();
    stop = registered->stop();
    // The entry goes with the work's end, and not with this thread's, which needs the GIL for that.
    done = std::async(std::launch::async, [&work, &stop, registered = std::move(registered)]() mutable {
      const auto entry = std::move(registered);
      if (stop.stop_requested()) throw Cancelled();
      work(stop.get_token());
    });
  }
  const auto has_ended = [&] {
    const WithoutGil released;
    if (done.wait_for(kSignalInterval) != std::future_status::ready) return false;
    done.get();
    return true;
  };
  while (!has_ended()) {
    try {
      check_signals();
      if (tick.is_valid() && !tick.is_none()) tick();
    } catch (const nb::python_error&) {
      const WithoutGil released;
      stop.request_stop();
      done = {};  // It waits for the thread.
      throw;
    }
  }
}

void close_with(const ContextState* context, const std::shared_ptr<BatchStream>& stream) {
  const std::scoped_lock lock(running->mutex);
  if (running->dismisses_this_thread()) throw Cancelled();
  std::erase_if(running->streams, [](const auto& entry) { return entry.second.expired(); });
  running->streams.emplace_back(context, stream);
}

void close_stream(const std::shared_ptr<BatchStream>& stream) {
  constexpr std::chrono::seconds kPatience(2);
  std::promise<void> closed;
  const std::future<void> done = closed.get_future();
  std::thread([stream, closed = std::move(closed), registered = std::make_unique<RegisteredWork>()]() mutable {
    stream->close();
    closed.set_value();
  }).detach();
  done.wait_for(kPatience);
}

void close_streams(const ContextState* context) {
  std::unique_lock lock(running->mutex);
  const auto streams = running->streams;
  lock.unlock();
  for (const auto& [owner, weak] : streams) {
    if (const auto stream = context == nullptr || owner == context ? weak.lock() : nullptr) close_stream(stream);
  }
}

nb::object to_text(std::string_view text) {
  nb::object decoded = nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
  if (!decoded.is_valid()) throw nb::python_error();
  return decoded;
}

}  // namespace dalang::python

NB_MODULE(_core, module) {
  using namespace dalang::python;
  running = new Running;
  pthread_atfork(nullptr, nullptr, [] {
    ++forks;
    running = new Running;
  });
  // A context in a global variable of a function's module may well outlive the interpreter.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.def("version", &dalang::version);
  module.def("process_generation", &process_generation);
  module.def("require_generation", &require_generation);
  module.def("stop_all", &stop_all);
  bind_programs(module);
  bind_jobs(module);
  bind_results(module);
  bind_functions(module);
}
