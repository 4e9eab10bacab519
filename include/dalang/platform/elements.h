// C++ objects as rows, with their type erased. Every call here works on many, so erasure costs nothing for each.
#pragma once

#include <span>
#include <typeinfo>

#include "dalang/platform/batch.h"

namespace DALANG_API dalang {

/// An array of objects whose type the two sides know. It lasts until the call that it is passed to returns.
struct Elements {
  void* data = nullptr;
  size_t size = 0;
  bool movable = false;  ///< Whether the receiver may change them or move from them. If not, they are const.

  template <class T>
  std::span<T> as() const {
    return {static_cast<T*>(data), size};
  }
};

/// Like a std::vector of objects of one type. One thread changes it at a time.
class ElementBuffer {
 public:
  virtual ~ElementBuffer() = default;

  virtual const ElementType& type() const = 0;
  /// They are movable, and last until the buffer changes.
  virtual Elements elements() = 0;
  /// Leaves it empty, and may keep memory for the next use.
  virtual void clear() = 0;
  virtual void reserve(size_t size) = 0;
  /// These move what is movable, and copy the rest. A movable object must not be named twice.
  virtual void append(const Elements& from) = 0;
  virtual void gather(const Elements& from, std::span<const uint32_t> positions) = 0;
  /// Copies the object at each address.
  virtual void gather(std::span<const void* const> addresses) = 0;
  /// Appends `count` rows of a batch whose columns have the type's fields. Objects that borrow point into the batch.
  /// Throws DataError, naming the field, for a NULL that the type cannot hold.
  virtual void decode(const Batch& batch, int64_t first, int64_t count) = 0;
};

/// What is known about one C++ type. See element_type() in dataflow/element.h. Each lasts as long as the process.
struct ElementType {
  const std::type_info& id;
  std::string name;  ///< For people.
  size_t size = 0;
  /// A struct's members, `first` and `second` of a pair, `_0`, `_1`... of a tuple, or else one `value`.
  /// Only an optional is nullable.
  std::vector<Field> fields;
  enum class Shape : uint8_t { Single, Positional, Named };
  Shape shape = Shape::Single;
  bool borrows = false;  ///< It has a std::string_view in it, so an object must not be kept.

  std::unique_ptr<ElementBuffer> (*make_buffer)() = nullptr;
  /// An Arrow batch. With `checked`, throws DataError, naming the field, for a string that is not UTF-8.
  Batch (*encode)(const Elements&, bool checked) = nullptr;
  /// The memory that the objects take, with what they own.
  size_t (*bytes)(const Elements&) = nullptr;
  /// A std::vector of all of them.
  std::shared_ptr<const void> (*make_vector)(const Elements&) = nullptr;

  /// A type has one instance in each shared library, so addresses do not tell.
  bool operator==(const ElementType& other) const { return id == other.id; }
  Elements slice(const Elements& all, size_t first, size_t count) const {
    return {static_cast<char*>(all.data) + first * size, count, all.movable};
  }
};

}  // namespace DALANG_API dalang
