// The casts that SQL makes by itself when it stores a value, but with an error where DuckDB would round or cut.
//
// A writer converts among numbers, among kinds of text, and among dates and timestamps. These bring a value into its
// column's family, and leave the rest to the writer, which also refuses types that have nothing in common.
#pragma once

#include "program/statements/statement_scope.h"

namespace dalang {

class ValueCasts {
 public:
  /// `table` is for errors.
  ValueCasts(std::string table, EmbeddedDatabase& database) : table_(std::move(table)), database_(database) {}

  /// SQL for what the column takes from `value`, which may be evaluated several times. A constant is checked now, with
  /// a DataError, so that a database can be given the result.
  std::string storable(const std::string& value, const BoundColumn& from, const Field& column);
  /// The same, with exactly the column's type.
  std::string typed(const std::string& value, const BoundColumn& from, const Field& column);

 private:
  struct CheckedCast {
    std::string result;
    std::string check{};  ///< True if the result is the same value. Empty if it always is.
  };

  CheckedCast cast(const std::string& value, const Type& from, const Type& to, const Field& column) const;
  /// Its result, or an error that names the column.
  std::string guarded(const std::string& value, const CheckedCast& cast, const Field& column) const;
  std::pair<std::string, std::string> rejection(const Field& column) const;

  std::string table_;
  EmbeddedDatabase& database_;
  std::unique_ptr<EmbeddedConnection> connection_;
};

/// Whether the second type has every value of the first.
bool widens(const Type& from, const Type& to);

}  // namespace dalang
