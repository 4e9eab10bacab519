// What the sources of the module `dalang._core` share: the GIL, lifetimes, and the conversions of plain values.
#pragma once

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <stop_token>

#include "dalang/batch_stream.h"
#include "dalang/context.h"

namespace dalang::python {

namespace nb = nanobind;

/// Lets go of the GIL for a while, if this thread has it. Any thread may make one.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyGILState_STATE state_ = PyGILState_LOCKED;
  PyThreadState* thread_ = nullptr;
};

/// Differs between a process and each child that it forks.
uint64_t process_generation();

/// An object that may be dropped anywhere. Its destructor runs without the GIL, since it may wait for threads that need
/// that, and not at all in a forked child, where those threads do not exist.
template <class T, class... Args>
std::shared_ptr<T> make_held(Args&&... args) {
  return {new T(std::forward<Args>(args)...), [generation = process_generation()](T* object) {
            if (generation != process_generation()) return;
            const WithoutGil released;
            delete object;
          }};
}

/// A reference to a Python object that any thread may drop, with or without the GIL.
std::shared_ptr<nb::object> share(nb::object object);

/// These throw UsageError.
void require_generation(uint64_t generation);
[[noreturn]] void refuse_closed();

/// What a Python object has of something that keeps a context alive. Use it with the GIL.
template <class T>
class Handle {
 public:
  explicit Handle(std::shared_ptr<T> held) : held_(std::move(held)) {}

  /// Throws UsageError after close(), and in a forked child.
  std::shared_ptr<T> get() const {
    require_generation(generation_);
    if (!held_) refuse_closed();
    return held_;
  }
  void close() { std::exchange(held_, nullptr).reset(); }

 private:
  std::shared_ptr<T> held_;
  uint64_t generation_ = process_generation();
};

using ContextHandle = Handle<Context>;  ///< `_core.Context`

/// `_core.Job`
struct JobHandle : Handle<Job> {
  explicit JobHandle(Job job) : Handle(make_held<Job>(std::move(job))) {}

  std::stop_source cancelled;
  std::optional<Report> last_report;  ///< Once it is closed.
};

/// JobHandle::cancelled of the job that this thread runs. A job makes its receivers on that thread.
std::stop_token& running_job_stop();

/// `_core.Target`
struct Target {
  decltype(Sink::target) value;
};

/// `_core.Flow`. It does not keep the context alive, so that closing that frees it.
class FlowHandle {
 public:
  explicit FlowHandle(const Flow& flow) : context_(flow.context), step_(make_held<StepPtr>(flow.step)) {}
  /// Throws UsageError if the context is closed, and in a forked child.
  Flow get() const;
  /// Asks the sources, as run_interruptibly() does.
  std::vector<Field> fields() const;

 private:
  std::weak_ptr<ContextState> context_;
  std::shared_ptr<StepPtr> step_;
  uint64_t generation_ = process_generation();
};

/// `_core.Sink`
struct SinkHandle {
  explicit SinkHandle(const Sink& sink) : rows(sink.rows), target(sink.target) {}
  Sink get() const { return {rows.get(), target}; }

  FlowHandle rows;
  decltype(Sink::target) target;
};

/// Call it with the GIL. It runs `work` without, and meanwhile calls Python's signal handlers and `tick`, if that is
/// given. If they raise, it stops the work, waits for it, and throws their exception.
void run_interruptibly(const std::function<void(const std::stop_token&)>& work, nb::handle tick = {});

/// Call it with the GIL. It calls Python's signal handlers, and throws what they raise.
void check_signals();
/// How long a thread waits before it does that again. Work that ends sooner ends the wait at once.
constexpr std::chrono::milliseconds kSignalInterval{50};

/// Has the job of a stream cancelled and awaited when its context is closed, or when the interpreter exits.
void close_with(const ContextState* context, const std::shared_ptr<BatchStream>& stream);
/// Call these without the GIL. They wait for the job to end, but not for ever: the garbage collector may drop a stream
/// inside a function that its own job is calling.
void close_stream(const std::shared_ptr<BatchStream>& stream);
/// Null is all contexts.
void close_streams(const ContextState* context);

/// Bytes that are not UTF-8, as a message may quote them from a file, become escapes.
nb::object to_text(std::string_view text);
/// Name and SQL type.
nb::list to_python(const std::vector<Field>& fields);

/// From what `dalang._arguments.argument()` gives, and from a dict of these.
Argument to_argument(nb::handle value);
Arguments to_arguments(const nb::dict& values);
std::vector<Sink> to_sinks(const nb::list& sinks);

void bind_programs(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_results(nb::module_& module);

}  // namespace dalang::python

namespace nanobind::detail {

/// Lets bound functions take and give a dalang::Flow. Taking one that cannot be used fails like a wrong type, so the
/// Python side calls `Context._check()` first.
template <>
struct type_caster<dalang::Flow> {
  NB_TYPE_CASTER(dalang::Flow, const_name("Flow"))

  bool from_python(handle source, uint8_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!isinstance<dalang::python::FlowHandle>(source)) return false;
    try {
      value = inst_ptr<dalang::python::FlowHandle>(source)->get();
      return true;
    } catch (const dalang::Error&) {
      return false;
    }
  }
  static handle from_cpp(const dalang::Flow& flow, rv_policy /*policy*/, cleanup_list* cleanup) noexcept {
    return make_caster<dalang::python::FlowHandle>::from_cpp(dalang::python::FlowHandle(flow), rv_policy::move,
                                                             cleanup);
  }
};

}  // namespace nanobind::detail
