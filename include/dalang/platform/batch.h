// Rows in Arrow's memory layout, and the two ends of a flow of them.
#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "dalang/arrow_c.h"
#include "dalang/plan/expr.h"

namespace DALANG_API dalang {

/// An immutable Arrow struct array with one child for each column. Copies share the data.
///
/// A column has the layout of its type's carrier: bits for Boolean, 32-bit offsets for Text, Blob, List and Map,
/// decimal128 for Decimal and Int128, days for Date, microseconds for Time, month-day-nanosecond for Interval.
class Batch {
 public:
  /// Takes over `array`, whose columns have these types.
  Batch(ArrowArray&& array, const std::vector<Type>& types);

  int64_t rows() const { return array_->length; }
  size_t bytes() const { return bytes_; }
  const ArrowArray& column(size_t index) const { return *array_->children[index]; }

  /// A view of some rows, which keeps the data alive until the caller releases it. Its own offset is 0.
  ArrowArray view(int64_t first, int64_t count) const;

 private:
  std::shared_ptr<ArrowArray> array_;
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
