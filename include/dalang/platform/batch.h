// Rows in Arrow's memory layout, and the two ends of a flow of them.
#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "dalang/arrow_c.h"
#include "dalang/plan/expr.h"

namespace DALANG_API dalang {

class ElementBuffer;
struct ElementType;
struct Elements;

/// An immutable Arrow struct array with one child for each column. Copies share the data.
///
/// A column has the layout of its type's carrier: bits for Boolean, 32-bit offsets for Text, Blob, List and Map,
/// decimal128 for Decimal and Int128, days for Date, microseconds for Time, month-day-nanosecond for Interval.
///
/// A batch may hold C++ objects instead, which a reader of their type takes as they are. For any other reader they
/// are encoded, once, on first use. That throws DataError if a string is not UTF-8.
class Batch {
 public:
  /// Takes over `array`, whose columns have these types.
  Batch(ArrowArray&& array, const std::vector<Type>& types);
  /// Takes over objects of a type that does not borrow.
  explicit Batch(std::unique_ptr<ElementBuffer> objects);
  /// Refers to objects that `owner` keeps alive and unchanged. They count as no bytes, and never spill.
  Batch(const ElementType& type, const Elements& objects, std::shared_ptr<const void> owner);

  int64_t rows() const { return rows_; }
  size_t bytes() const { return bytes_; }
  const ArrowArray& column(size_t index) const { return *array().children[index]; }

  /// A view of some rows, which keeps the data alive until the caller releases it. Its own offset is 0.
  ArrowArray view(int64_t first, int64_t count) const;
  /// These columns, in this order, without copying them. `types` are theirs. With none, it gives the one Boolean of
  /// channel_fields().
  Batch select(const std::vector<size_t>& columns, const std::vector<Type>& types) const;

  /// Null unless it holds objects.
  const ElementType* element_type() const;
  /// The objects. They are movable if the batch took them over and this is its only copy.
  Elements objects() const;

 private:
  struct Objects;

  const ArrowArray& array() const { return array_ ? *array_ : *encoded(); }
  const std::shared_ptr<ArrowArray>& encoded() const;

  std::shared_ptr<ArrowArray> array_;
  std::shared_ptr<Objects> objects_;
  int64_t rows_ = 0;
  size_t bytes_ = 0;
};

/// The Arrow schema of batches with these fields. The caller releases it.
ArrowSchema make_arrow_schema(const std::vector<Field>& fields);

/// What a channel holds for these columns: their fields, or one Boolean when there is none, so that rows still count.
std::vector<Field> channel_fields(const std::vector<Column>& columns);
std::vector<Type> types_of(const std::vector<Field>& fields);

/// Gives batches until there are no more. Several threads may call it; each batch goes to one of them.
class BatchReader {
 public:
  virtual ~BatchReader() = default;
  /// Throws Cancelled when the wait is cancelled, and the producer's error if it failed.
  virtual std::optional<Batch> next() = 0;
};

/// Takes batches. Several threads may call it.
class BatchSink {
 public:
  virtual ~BatchSink() = default;
  /// Waits while the consumer is behind. Throws Cancelled when no more is wanted.
  virtual void push(Batch batch) = 0;
  /// States the fields before the first batch. Only a RawSql operator without columns needs to.
  virtual void declare(std::vector<Field> fields) = 0;
};

}  // namespace DALANG_API dalang
