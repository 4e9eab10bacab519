#pragma once

#include "dalang/plan/plan.h"
#include "dalang/platform/batch.h"

namespace dalang {

/// Picks columns from batches.
class Selection {
 public:
  /// `positions` are among the `width` columns of a batch, and give `columns`.
  Selection(std::vector<size_t> positions, size_t width, const std::vector<Column>& columns)
      : positions_(std::move(positions)), fields_(channel_fields(columns)), types_(types_of(fields_)) {
    keeps_all_ = positions_.size() == width;
    for (size_t i = 0; i < positions_.size(); ++i) keeps_all_ &= positions_[i] == i;
  }
  Selection(const std::vector<Column>& from, const std::vector<size_t>& positions)
      : Selection(positions, from.size(), picked(from, positions)) {}
  Selection(const std::vector<Column>& from, const Exprs& refs) : Selection(from, positions_in(from, refs)) {}

  bool keeps_all() const { return keeps_all_; }
  const std::vector<size_t>& positions() const { return positions_; }
  const std::vector<Field>& fields() const { return fields_; }
  Batch apply(Batch batch) const { return keeps_all_ ? std::move(batch) : batch.select(positions_, types_); }

 private:
  static std::vector<Column> picked(const std::vector<Column>& from, const std::vector<size_t>& positions) {
    std::vector<Column> columns;
    for (size_t position : positions) columns.push_back(from[position]);
    return columns;
  }

  std::vector<size_t> positions_;
  std::vector<Field> fields_;
  std::vector<Type> types_;
  bool keeps_all_;
};

}  // namespace dalang
