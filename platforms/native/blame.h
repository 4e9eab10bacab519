// Puts the right operator's name on an exception.
#pragma once

#include "dalang/native/kernel.h"
#include "meter.h"

namespace dalang::native {

/// An operator, as errors name it.
struct Label {
  std::string name;
  bool calls_function = false;

  /// Calls into the operator's kernel. A call that passes objects on needs an Outlet instead.
  template <class F>
  decltype(auto) call(const F& function) const {
    try {
      return function();
    } catch (...) {
      if (calls_function) throw FunctionError(name);
      throw;
    }
  }

  /// Appends rows of an Arrow batch to the operator's input.
  void decode(ElementBuffer& into, const Batch& batch, size_t first, size_t count) const {
    try {
      into.decode(batch, static_cast<int64_t>(first), static_cast<int64_t>(count));
    } catch (const DataError& error) {
      throw DataError("cannot read the input of " + name + ": " + error.what());
    }
  }
};

/// Where a kernel's output leaves it. What is thrown beyond it comes back through the kernel, and perhaps through a
/// user's `catch`, but is not the kernel's fault and must not be lost.
class Outlet final : public Receiver {
 public:
  /// It has a gauge if what it passes on are the operator's own rows.
  Outlet(const Label& label, Receiver& next, const Part& part, Gauge* gauge = nullptr)
      : label_(label), next_(next), halt_(*part.halt), gauge_(gauge) {}

  void push(const Elements& elements) override {
    if (passing_) std::rethrow_exception(passing_);
    try {
      halt_.check();
      if (elements.size == 0) return;
      const auto pass_on = [&] { next_.push(elements); };
      gauge_ != nullptr ? gauge_->give(elements.size, pass_on) : pass_on();
    } catch (...) {
      passing_ = std::current_exception();
      throw;
    }
  }

  /// Calls into the kernel, which pushes to this.
  template <class F>
  void call(const F& function) {
    try {
      label_.call(function);
    } catch (...) {
      if (!passing_) throw;
    }
    if (passing_) std::rethrow_exception(passing_);
  }

 private:
  const Label& label_;
  Receiver& next_;
  const Halt& halt_;
  Gauge* gauge_;
  std::exception_ptr passing_;
};

}  // namespace dalang::native
