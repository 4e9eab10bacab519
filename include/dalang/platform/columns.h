// Writing and reading a batch's columns value by value, for platforms that speak in rows.
#pragma once

#include <cstdlib>
#include <cstring>
#include <string_view>

#include "dalang/platform/batch.h"

namespace DALANG_API dalang {

/// An Interval in a batch.
struct ArrowInterval {
  int32_t months;
  int32_t days;
  int64_t nanos;
};

/// A growing buffer that leaves new bytes uninitialized.
class ByteBuffer {
 public:
  /// Adds `count` bytes and gives their address.
  char* extend(size_t count) {
    if (size_ + count > capacity_) reserve(2 * (size_ + count));
    size_ += count;
    return data_.get() + size_ - count;
  }
  template <class T>
  void append(const T& value) {
    std::memcpy(extend(sizeof value), &value, sizeof value);
  }
  void reserve(size_t capacity);
  char* data() const { return data_.get(); }
  size_t size() const { return size_; }

 private:
  struct Free {
    void operator()(char* data) const { std::free(data); }
  };
  std::unique_ptr<char, Free> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

/// Builds one column of any type but a Map.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(const Type& type);

  void add_null();
  void add_boolean(bool value);
  /// T must be the type's layout: int32_t for Date, Int128 for Decimal, and so on.
  template <class T>
  void add(const T& value) {
    values_.append(value);
    ++rows_;
  }
  /// Adds `count` values of `width` bytes, which the caller then writes. A Boolean takes one byte, 0 or 1.
  char* add_unwritten(size_t count, size_t width) {
    rows_ += static_cast<int64_t>(count);
    return values_.extend(count * width);
  }
  /// For all types that are carried as Text or Blob. Text must be valid UTF-8.
  void add_bytes(std::string_view value) {
    if (!value.empty()) std::memcpy(bytes_.extend(value.size()), value.data(), value.size());
    add(static_cast<int32_t>(bytes_.size()));
  }
  /// A list is its elements, added here, and then end_list().
  ColumnBuilder& elements() { return children_.front(); }
  void end_list() { add(static_cast<int32_t>(elements().rows_)); }
  /// Structs are their members, added here, and then end_rows(). Arrays are their elements(), and then end_rows().
  ColumnBuilder& member(size_t index) { return children_[index]; }
  void end_rows(size_t count) { rows_ += static_cast<int64_t>(count); }

  size_t bytes() const {
    size_t total = values_.size() + bytes_.size();
    for (const auto& child : children_) total += child.bytes();
    return total;
  }
  /// Gives the column away and starts a new one. Throws DataError if it has outgrown Arrow's 32-bit offsets.
  ArrowArray finish();

 private:
  Type type_;
  int64_t rows_ = 0;
  std::vector<int64_t> nulls_;  ///< Their positions.
  ByteBuffer values_;           ///< Or offsets.
  ByteBuffer bytes_;
  std::vector<ColumnBuilder> children_;
};

/// Builds batches row by row and pushes each to a sink when it is full. One thread uses it.
class BatchBuilder {
 public:
  BatchBuilder(std::vector<Type> types, size_t batch_rows, BatchSink& sink);

  ColumnBuilder& column(size_t index) { return columns_[index]; }
  /// Call after giving each column one value. Long values end a batch early.
  void end_row();
  /// Pushes the rows that are left, if any.
  void flush();

 private:
  std::vector<Type> types_;
  std::vector<ColumnBuilder> columns_;
  std::vector<size_t> unbounded_;  ///< The columns whose values may have any length.
  size_t batch_rows_;
  size_t rows_ = 0;
  BatchSink& sink_;
};

/// Reads a column of a batch, which must outlive it.
class ColumnView {
 public:
  explicit ColumnView(const ArrowArray& array) : array_(&array) {}

  bool may_have_nulls() const { return array_->null_count != 0 && array_->buffers[0] != nullptr; }
  bool is_null(int64_t row) const { return may_have_nulls() && !bit(array_->buffers[0], row); }
  bool boolean(int64_t row) const { return bit(array_->buffers[1], row); }
  template <class T>
  T get(int64_t row) const {
    T value;
    std::memcpy(&value, static_cast<const char*>(array_->buffers[1]) + (array_->offset + row) * sizeof(T), sizeof(T));
    return value;
  }
  std::string_view bytes(int64_t row) const {
    const auto start = get<int32_t>(row);
    return {static_cast<const char*>(array_->buffers[2]) + start, static_cast<size_t>(get<int32_t>(row + 1) - start)};
  }
  /// A member of a struct, or the elements of a list or an array. A struct's row is at position(row) in it, an
  /// array's starts at position(row) times its size, and a list's runs from get<int32_t>(row) to that of the next row.
  ColumnView child(size_t index = 0) const { return ColumnView(*array_->children[index]); }
  int64_t position(int64_t row) const { return array_->offset + row; }
  /// Any value of a type that is not nested.
  Value value(int64_t row, const Type& type) const;

 private:
  bool bit(const void* bits, int64_t row) const {
    return (static_cast<const uint8_t*>(bits)[position(row) >> 3] >> (position(row) & 7) & 1) != 0;
  }

  const ArrowArray* array_;
};

}  // namespace DALANG_API dalang
