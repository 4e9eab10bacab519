// Lets another process of the same program rebuild an operator's kernel, from an id and its arguments as bytes.
// The function's code is there already. A closure's bytes are never copied: they may hold pointers.
#pragma once

#include "dalang/dataflow/codec.h"
#include "dalang/native/kernel.h"

namespace DALANG_API dalang {
namespace detail {

/// Makes a kernel known to restore_kernel() for as long as its code is loaded.
class KernelEntry {
 public:
  using Restore = native::Kernel (*)(std::string_view payload);

  explicit KernelEntry(Restore restore) noexcept;
  KernelEntry(const KernelEntry&) = delete;
  KernelEntry& operator=(const KernelEntry&) = delete;
  ~KernelEntry();

  native::Kernel restore(std::string_view payload) const { return restore_(payload); }

 private:
  Restore restore_;
};

}  // namespace detail

/// What a platform sends to its workers for an operator whose function can travel.
class PortableFunction : public Implementation {
 public:
  /// `arguments` is a tuple that `codec` describes. Both are null if there are none.
  PortableFunction(const detail::KernelEntry& entry, const detail::Codec* codec, std::shared_ptr<void> arguments)
      : entry_(&entry), codec_(codec), arguments_(std::move(arguments)) {}

  /// The same in every process of this build of the program.
  std::string id() const;
  /// If there are arguments, this loads the support for Arrow files.
  std::string argument_bytes() const;

 private:
  const detail::KernelEntry* entry_;
  const detail::Codec* codec_;
  std::shared_ptr<void> arguments_;
};

/// The kernel of a PortableFunction, in any process of the program, from the start of main(). Throws UsageError for an
/// id from another build, and DataError for bytes that are damaged or another function's.
native::Kernel restore_kernel(std::string_view id, std::string_view argument_bytes);

namespace detail {

enum class Obstacle : uint8_t { Pointer, State, CaptureDefault, Argument, BorrowedArgument };

/// With the remedy. `position`, from 1, and `type` are those of the argument, if one is the obstacle.
std::string describe_obstacle(Obstacle obstacle, size_t position = 0, const std::type_info& type = typeid(void));
void read_arguments(std::string_view payload, const Codec& codec, void* arguments);

template <class T>
concept PortableArgument = Element<T> && !kBorrows<T>;

template <class Maker, class F, class... Args>
struct Portable {
  static native::Kernel restore(std::string_view payload) {
    if constexpr (sizeof...(Args) == 0) {
      return Maker::make(F{});
    } else {
      std::tuple<Args...> arguments;
      detail::read_arguments(payload, codec_of<std::tuple<Args...>>(), &arguments);
      return std::apply([](Args&... each) { return Maker::make(F{}, std::move(each)...); }, arguments);
    }
  }

  /// Naming it anywhere has it built when the program starts, whether or not that code ever runs.
  static inline KernelEntry entry{restore};
};

/// Adds a PortableFunction for the kernel `Maker::make(f, args...)`, or says in `op` why there is none.
template <class Maker, class F, class... Args>
void make_portable(CustomOperator& op, const F& /*f*/, const Args&... args) {
  if constexpr (!std::is_class_v<F>) {
    op.stays_because = describe_obstacle(Obstacle::Pointer);
  } else if constexpr (!std::is_empty_v<F>) {
    op.stays_because = describe_obstacle(Obstacle::State);
  } else if constexpr (!std::is_default_constructible_v<F>) {
    op.stays_because = describe_obstacle(Obstacle::CaptureDefault);
  } else if constexpr (sizeof...(Args) == 0) {
    op.add(PortableFunction(Portable<Maker, F>::entry, nullptr, nullptr));
  } else if constexpr ((PortableArgument<Args> && ...)) {
    op.add(PortableFunction(Portable<Maker, F, Args...>::entry, &codec_of<std::tuple<Args...>>(),
                            std::make_shared<std::tuple<Args...>>(args...)));
  } else {
    size_t position = 0;
    const auto blocks = [&]<class T>(const T& /*argument*/) {
      ++position;
      if constexpr (!PortableArgument<T>) {
        const Obstacle obstacle = kBorrows<T> ? Obstacle::BorrowedArgument : Obstacle::Argument;
        op.stays_because = describe_obstacle(obstacle, position, typeid(T));
      }
      return !PortableArgument<T>;
    };
    static_cast<void>((blocks(args) || ...));
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
