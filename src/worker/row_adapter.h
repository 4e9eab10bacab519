// Gives a worker's function the columns that it declares. The host knows only the function's name, so it cannot cast.
#pragma once

#include <span>

#include "dalang/platform/elements.h"

namespace dalang::worker {

/// How the values of one column, or of one part of it, are copied.
struct ValueCopy {
  size_t source = 0;  ///< Its position among the columns or the members.
  Type from;
  Type to;
  std::string path;  ///< For messages.
  std::vector<ValueCopy> parts;
};

/// Picks and converts columns. A conversion keeps a value or fails on it.
class RowAdapter {
 public:
  /// Throws QueryError if a column is missing or of a type that does not convert.
  RowAdapter(const std::vector<Field>& from, const ElementType& to, bool by_name);

  /// Throws DataError, naming the column, for a value that does not fit.
  Batch adapt(const Batch& rows) const;

 private:
  std::vector<ValueCopy> columns_;
};

/// The rows at these positions.
Batch take_rows(const Batch& rows, const std::vector<Field>& fields, std::span<const int64_t> positions);

}  // namespace dalang::worker
