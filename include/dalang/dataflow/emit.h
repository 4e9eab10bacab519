// How kernels and users' functions pass elements on: they construct them in a block, which goes on when it is full.
#pragma once

#include <algorithm>

#include "dalang/dataflow/element.h"
#include "dalang/native/kernel.h"

namespace DALANG_API dalang {
namespace detail {

/// A copy of it costs no more than a move.
template <class T>
inline constexpr bool kIsFlat = std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T>;

/// Gives `visit` a span of T if moving from them is allowed and pays, and else one of const T.
template <class T, bool kMayMove = true, class Visit>
void visit_elements(const Elements& elements, const Visit& visit) {
  if constexpr (kMayMove && !kIsFlat<T>) {
    if (elements.movable) return visit(elements.as<T>());
  }
  visit(elements.as<const T>());
}

/// An item of such a span: an rvalue if it may be moved from.
template <class T>
decltype(auto) pass_on(T& item) {
  return static_cast<std::conditional_t<std::is_const_v<T>, T&, T&&>>(item);
}

template <class T>
void append_elements(const Elements& elements, std::vector<T>& to) {
  const std::span<T> items = elements.as<T>();
  if constexpr (!kIsFlat<T>) {
    if (elements.movable) {
      to.insert(to.end(), std::move_iterator(items.begin()), std::move_iterator(items.end()));
      return;
    }
  }
  to.insert(to.end(), items.begin(), items.end());
}

/// Calls a function when its scope ends.
template <class F>
struct AtExit {
  F action;
  ~AtExit() { action(); }
};
template <class F>
AtExit(F) -> AtExit<F>;

/// The memory of a block, which a kernel keeps between calls.
template <class T>
class BlockMemory {
 public:
  static constexpr size_t kSize = native::block_size(sizeof(T));

  BlockMemory() : data_(std::allocator<T>().allocate(kSize)) {}
  BlockMemory(const BlockMemory&) = delete;
  BlockMemory& operator=(const BlockMemory&) = delete;
  ~BlockMemory() { std::allocator<T>().deallocate(data_, kSize); }

  T* data() const { return data_; }

 private:
  T* data_;
};

/// Fills blocks during one call of a kernel. As a local variable, its position can stay in a register.
template <class T>
class BlockWriter {
 public:
  BlockWriter(const BlockMemory<T>& memory, native::Receiver& out) : begin_(memory.data()), next_(begin_), out_(out) {}
  BlockWriter(const BlockWriter&) = delete;
  BlockWriter& operator=(const BlockWriter&) = delete;
  ~BlockWriter() { std::destroy(begin_, next_); }

  template <class... Parts>
  void emplace(Parts&&... parts) {
    if (room() == 0) [[unlikely]] {
      flush();
    }
    ::new (static_cast<void*>(next_)) T(std::forward<Parts>(parts)...);
    ++next_;
  }

  /// Passes on `make(0)` to `make(count - 1)`, from a loop that tests nothing else.
  template <class Make>
  void generate(size_t count, const Make& make) {
    for (size_t i = 0; i < count; flush()) {
      for (const size_t end = i + std::min(room(), count - i); i < end; ++i, ++next_) {
        ::new (static_cast<void*>(next_)) T(make(i));
      }
    }
  }

  /// Copies a flat element whether or not it is wanted, which is quicker than a branch that cannot be predicted.
  void copy_if(bool wanted, const T& element) {
    emplace(element);
    next_ -= wanted ? 0 : 1;
  }

  void flush() {
    if (next_ == begin_) return;
    out_.push({begin_, static_cast<size_t>(next_ - begin_), true});
    std::destroy(begin_, next_);
    next_ = begin_;
  }

 private:
  size_t room() const { return static_cast<size_t>(begin_ + BlockMemory<T>::kSize - next_); }

  T* const begin_;
  T* next_;
  native::Receiver& out_;
};

}  // namespace detail

/// Takes the elements that one call of a flat_map's or map_partitions' function gives. Let what it throws pass: that is
/// also how a job stops a function whose further elements it does not need.
///
///   lines.flat_map([](const std::string& line, dalang::Emit<char>& emit) { for (char c : line) emit(c); })
template <class T>
class Emit {
 public:
  explicit Emit(detail::BlockWriter<T>& writer) : writer_(writer) {}
  Emit(const Emit&) = delete;
  Emit& operator=(const Emit&) = delete;

  /// A view in it must point into the function's input or arguments, or into memory that outlasts the job.
  void operator()(T&& element) { writer_.emplace(std::move(element)); }

  template <class From>
    requires std::convertible_to<From, T> ||
             (std::same_as<T, std::string> && std::convertible_to<From, std::string_view>)
  void operator()(From&& element) {
    writer_.emplace(std::forward<From>(element));
    // A view that was made here, as of a temporary string, must be used while that lasts.
    using Plain = std::decay_t<From>;
    if constexpr (kBorrows<T> && !std::is_same_v<Plain, T> && (std::is_pointer_v<Plain> || !detail::kIsFlat<Plain>)) {
      writer_.flush();
    }
  }

 private:
  detail::BlockWriter<T>& writer_;
};

}  // namespace DALANG_API dalang
