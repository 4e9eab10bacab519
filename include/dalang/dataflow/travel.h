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

/// How to make a kernel that has no user's function, here or in another process.
struct KernelRecipe {
  KernelEntry::Restore make;  ///< A static dataset may need it before the entry is constructed.
  const KernelEntry* entry;
};

template <class Make>
struct Recipe {
  static native::Kernel make([[maybe_unused]] std::string_view payload) {
    if constexpr (std::is_invocable_v<Make>) {
      return Make{}();
    } else {
      return Make{}(payload);
    }
  }

  static inline KernelEntry entry{make};
};

/// From a lambda that captures nothing and returns the kernel. It may take a payload.
template <class Make>
KernelRecipe recipe(Make /*make*/) {
  return {Recipe<Make>::make, &Recipe<Make>::entry};
}

}  // namespace detail

/// What a platform sends to its workers for an operator whose function can travel.
class PortableFunction : public Implementation {
 public:
  /// `arguments` is a tuple that `codec` describes. Both are null if there are none.
  PortableFunction(const detail::KernelEntry& entry, const detail::Codec* codec, std::shared_ptr<void> arguments)
      : entry_(&entry), codec_(codec), arguments_(std::move(arguments)) {}
  PortableFunction(const detail::KernelRecipe& recipe, std::string payload)
      : entry_(recipe.entry), payload_(std::move(payload)) {}

  /// The same in every process of this build of the program.
  std::string id() const;
  std::string argument_bytes() const;

 private:
  const detail::KernelEntry* entry_;
  const detail::Codec* codec_ = nullptr;
  std::shared_ptr<void> arguments_;
  std::string payload_;  ///< In place of arguments.
};

/// The kernel of a PortableFunction, in any process of the program, from the start of main(). Throws UsageError for an
/// id from another build, and DataError for bytes that are damaged or another function's.
native::Kernel restore_kernel(std::string_view id, std::string_view argument_bytes);

/// For the refusal of a platform that hosts workers: why the operator has no worker::Function that it could run.
std::string why_not_in_workers(const CustomOperator& op);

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
