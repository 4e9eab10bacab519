// An input's rows in this process, on their way into array parameters.
#pragma once

#include <optional>

#include "connection.h"
#include "dalang/platform/platform.h"

namespace dalang::postgres {

/// Copies share the values.
class HeldRows {
 public:
  HeldRows(const FragmentInput& input, BatchReader& reader);

  size_t size() const { return rows_.size(); }
  Value value(size_t row, size_t column) const;
  Parameter array(size_t column) const;

  /// Sorts the rows, so that an index is walked once from end to end. What follows is about this key.
  void sort_by(const std::vector<size_t>& key);
  /// Whether no two rows agree on the key. No may mean not known.
  bool is_unique() const { return is_unique_; }
  /// Up to `count` parts of about one size. Rows that agree on the key's first column stay together.
  std::vector<HeldRows> cut(size_t count) const;

  struct Keys {
    Parameter array;
    int64_t count = 0;
  };
  /// The distinct values of the key's first column that a stored column of this type can equal, in that type.
  Keys keys(const Type& stored, bool padded) const;

 private:
  /// Equal values have equal ranks. So may others, unless they are text, dates, times or integers of up to 64 bits.
  struct Rank {
    int64_t number = 0;
    std::string_view text;
    auto operator<=>(const Rank&) const = default;
  };
  struct Row {
    const Batch* batch;
    int64_t index;
    Rank first;  ///< Of the key's first column.
  };

  HeldRows() = default;
  Rank rank(const Row& row, size_t column) const;

  std::vector<Type> types_;
  std::shared_ptr<const std::vector<Batch>> batches_;
  std::vector<Row> rows_;
  size_t first_key_ = 0;
  bool is_unique_ = false;
};

/// By slot: the rows of the inputs that travel as arrays.
using HeldInputs = std::map<size_t, HeldRows>;

}  // namespace dalang::postgres
