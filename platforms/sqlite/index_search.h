// Searches of an index, which must not pass over a value that does not fit its column's type.
#pragma once

#include "dalang/sqlgen/dialect.h"
#include "table.h"

namespace dalang::sqlite {

/// Whether a field that leads an index has only numbers or only text, as its type wants. SQLite sorts numbers before
/// text and that before blobs, so this reads only the index's ends.
bool index_has_one_class(Connection& connection, const SqliteTable& table, size_t field);

/// Whether the field's first values fit its type. This finds, in a small table or where they are common, the values
/// that lie among the others or in a later column of an index.
bool first_values_fit(Connection& connection, const SqliteTable& table, size_t field);

/// Lets an index serve the types whose values can be stored in several ways: dates, timestamps, decimals and doubles.
class RangeSearch {
 public:
  RangeSearch(Connection& connection, const Dialect& dialect) : connection_(connection), dialect_(dialect) {}

  /// Bounds on stored columns that follow from the scan's filters. Empty if there are none.
  std::string conditions(const Scan& scan, const std::string& alias);

 private:
  /// A stored value beyond all that stand for `value`, in a `direction` of 1 or -1.
  Sql bound(const Value& value, const Type& type, int direction) const;
  bool sorts_by_day(const SqliteTable& table, size_t field);

  Connection& connection_;
  const Dialect& dialect_;
  std::map<std::pair<const SqliteTable*, size_t>, bool> sorts_by_day_;
};

}  // namespace dalang::sqlite
