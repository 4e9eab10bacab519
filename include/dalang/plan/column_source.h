#pragma once

#include "dalang/plan/custom.h"
#include "dalang/platform/batch.h"
#include "dalang/platform/statistics.h"

namespace DALANG_API dalang {

/// Rows in memory that never change, and are read column by column. An operator without inputs has it beside a
/// native::BatchSource: `native` then reads only the columns that the plan uses, and the optimizer knows their values.
/// Many threads may use it.
class ColumnSource : public Implementation {
 public:
  virtual const std::vector<Field>& fields() const = 0;
  virtual int64_t rows() const = 0;
  /// These fields of all rows, in order. With none, it gives the one Boolean of channel_fields(). The source outlives
  /// the reader, but need not outlive its batches.
  virtual std::unique_ptr<BatchReader> read(std::vector<size_t> fields) const = 0;
  /// It takes little time, however many rows there are.
  virtual ColumnStatistics statistics(size_t field) const = 0;
};

}  // namespace DALANG_API dalang
