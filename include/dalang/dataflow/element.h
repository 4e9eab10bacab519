// The bridge from an element's C++ type to the untyped side: its ElementType and its ElementBuffer.
#pragma once

#include <algorithm>
#include <iterator>
#include <memory>

#include "dalang/dataflow/codec.h"
#include "dalang/dataflow/element_traits.h"

namespace DALANG_API dalang {

template <Element T>
const ElementType& element_type();

namespace detail {

/// Not a std::vector, which packs bools, and can neither skip the check for room nor build a result in place.
template <class T>
class TypedBuffer final : public ElementBuffer {
 public:
  TypedBuffer() = default;
  TypedBuffer(TypedBuffer&& other) noexcept { swap(other); }
  TypedBuffer& operator=(TypedBuffer&& other) noexcept {
    TypedBuffer(std::move(other)).swap(*this);
    return *this;
  }
  ~TypedBuffer() override {
    std::destroy(begin_, end_);
    if (begin_ != nullptr) std::allocator<T>().deallocate(begin_, capacity());
  }

  size_t size() const { return end_ - begin_; }
  size_t capacity() const { return limit_ - begin_; }
  bool empty() const { return end_ == begin_; }
  bool full() const { return end_ == limit_; }
  T* data() { return begin_; }
  const T* data() const { return begin_; }
  T* begin() { return begin_; }
  const T* begin() const { return begin_; }
  T* end() { return end_; }
  const T* end() const { return end_; }
  T& operator[](size_t index) { return begin_[index]; }
  const T& operator[](size_t index) const { return begin_[index]; }

  /// Builds the result of `make()` in place. There must be room.
  template <class Make>
  T& append_made(Make&& make) {
    T* const slot = end_;
    ::new (static_cast<void*>(slot)) T(std::forward<Make>(make)());
    end_ = slot + 1;
    return *slot;
  }
  template <class... Args>
  T& emplace_back(Args&&... args) {
    // The arguments may refer to an object that growing moves.
    if (full()) [[unlikely]] {
      return grow_and_append(make(std::forward<Args>(args)...));
    }
    return append_made([&] { return make(std::forward<Args>(args)...); });
  }
  template <class U = T>
  void push_back(U&& value) {
    emplace_back(std::forward<U>(value));
  }
  /// Keeps the first `size` objects.
  void truncate(size_t size) {
    std::destroy(begin_ + size, end_);
    end_ = begin_ + size;
  }
  void swap(TypedBuffer& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  const ElementType& type() const override { return element_type<T>(); }
  Elements elements() override { return {begin_, size(), true}; }
  void clear() override { truncate(0); }

  void reserve(size_t size) override {
    if (size <= capacity()) return;
    TypedBuffer grown;
    grown.begin_ = grown.end_ = std::allocator<T>().allocate(size);
    grown.limit_ = grown.begin_ + size;
    grown.end_ = std::uninitialized_move(begin_, end_, grown.begin_);
    swap(grown);
  }

  void append(const Elements& from) override {
    make_room(from.size);
    T* const source = static_cast<T*>(from.data);
    if (moves(from)) {
      end_ = std::uninitialized_move(source, source + from.size, end_);
    } else {
      end_ = std::uninitialized_copy(static_cast<const T*>(source), static_cast<const T*>(source) + from.size, end_);
    }
  }

  void gather(const Elements& from, std::span<const uint32_t> positions) override {
    make_room(positions.size());
    T* const source = static_cast<T*>(from.data);
    if (moves(from)) {
      for (const uint32_t position : positions) append_made([&]() -> T&& { return std::move(source[position]); });
    } else {
      for (const uint32_t position : positions) append_made([&]() -> const T& { return source[position]; });
    }
  }

  void gather(std::span<const void* const> addresses) override {
    make_room(addresses.size());
    for (const void* address : addresses) append_made([&]() -> const T& { return *static_cast<const T*>(address); });
  }

  /// If it throws, the buffer is as it was.
  void decode(const Batch& batch, int64_t first, int64_t count) override {
    const size_t before = size();
    make_room(static_cast<size_t>(count));
    end_ = std::uninitialized_value_construct_n(end_, count);
    try {
      codec_of<T>().decode(batch, first, {begin_ + before, static_cast<size_t>(count), true});
    } catch (...) {
      truncate(before);
      throw;
    }
  }

 private:
  /// With one argument, `T(argument)` would be a cast, which accepts too much.
  template <class... Args>
    requires std::is_constructible_v<T, Args...>
  static T make(Args&&... args) {
    return T(std::forward<Args>(args)...);
  }
  static bool moves(const Elements& from) { return !std::is_trivially_destructible_v<T> && from.movable; }

  void make_room(size_t more) {
    if (more > static_cast<size_t>(limit_ - end_)) reserve(std::max(size() + more, 2 * capacity()));
  }
  [[gnu::noinline]] T& grow_and_append(T value) {
    make_room(1);
    return append_made([&]() -> T&& { return std::move(value); });
  }

  // Pointers, since the compiler must assume that storing an integer element changes a count.
  T* begin_ = nullptr;
  T* end_ = nullptr;
  T* limit_ = nullptr;
};

template <class T>
const ElementType* make_element_type() {
  auto* type = new ElementType{typeid(T), {}, 0, {}};
  codec_of<T>().describe(*type);
  type->borrows = kBorrows<T>;
  type->make_buffer = [] { return std::unique_ptr<ElementBuffer>(new TypedBuffer<T>); };
  type->encode = [](const Elements& objects, bool checked) { return codec_of<T>().encode(objects, checked); };
  type->bytes = [](const Elements& objects) {
    size_t bytes = objects.size * sizeof(T);
    if constexpr (!std::is_trivially_destructible_v<T>) {
      for (size_t i = 0; i < objects.size; ++i) bytes += detail::heap_bytes(static_cast<const T*>(objects.data)[i]);
    }
    return bytes;
  };
  type->make_vector = [](const Elements& objects) -> std::shared_ptr<const void> {
    if constexpr (!std::is_trivially_destructible_v<T>) {
      const std::move_iterator<T*> first(static_cast<T*>(objects.data));
      if (objects.movable) return std::make_shared<std::vector<T>>(first, first + objects.size);
    }
    const T* const first = static_cast<const T*>(objects.data);
    return std::make_shared<std::vector<T>>(first, first + objects.size);
  };
  return type;
}

// Not element_type() itself: compilers disagree on the symbol of a constrained template.
extern template const ElementType* make_element_type<std::string>();
extern template const ElementType* make_element_type<int64_t>();

}  // namespace detail

template <Element T>
const ElementType& element_type() {
  // Never destroyed, since a static dataset may be.
  static const ElementType* const type = detail::make_element_type<T>();
  return *type;
}

}  // namespace DALANG_API dalang
