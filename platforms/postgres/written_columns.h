// What a table's columns take, beyond the types that plans know them by.
#pragma once

#include "connection.h"
#include "dalang/platform/columns.h"

namespace dalang::postgres {

namespace type_oid {
constexpr uint32_t kChar = 18;
constexpr uint32_t kName = 19;
constexpr uint32_t kText = 25;
constexpr uint32_t kJson = 114;
constexpr uint32_t kMoney = 790;
constexpr uint32_t kPadded = 1042;
constexpr uint32_t kVarchar = 1043;
constexpr uint32_t kNumeric = 1700;
constexpr uint32_t kJsonb = 3802;
}  // namespace type_oid

struct WrittenColumn {
  std::string declaration;  ///< Its type, as the server spells it.
  uint32_t scalar = 0;      ///< The type under any domains and arrays,
  int32_t modifier = -1;    ///< and its length or precision.
  uint32_t element = 0;     ///< For an array, the type of its elements.
  std::string scalar_name;  ///< Without the modifier,
  std::string sized_name;   ///< and with it.
  bool is_generated = false;
  bool is_always_identity = false;
  /// Whether nothing hangs on it: no index, constraint, default, view, grant or comment.
  bool is_bare = true;
  /// Whether all that hangs on it goes along to another type, as a view, a policy or a foreign key does not.
  bool may_be_retyped = true;

  bool operator==(const WrittenColumn&) const = default;

  /// A column that we make for values of a type that has a wire type, or for lists of them. Text may have a `length`.
  static WrittenColumn made_for(const Type& type, size_t length = 0);

  /// The most characters of a varchar(n) or char(n).
  std::optional<size_t> most_characters() const;
  /// That of a numeric which declares one. A negative scale rounds to tens, hundreds and so on.
  std::optional<int> declared_scale() const;
  /// The fewest decimal places that a number is stored with, if it was of type `from` before it became a `to`. A
  /// numeric without a scale keeps what it is given, and should not get the zeros that only our type for it has.
  int least_scale(const Type& from, const Type& to) const;

  /// Whether the server stores this scalar as it is. It would round or cut some values without a word.
  bool keeps(const Value& value, const Type& type) const;
  /// A quick test that it keeps() all of a column's values. False says nothing.
  bool surely_keeps(const ColumnView& values, int64_t rows, const Type& type) const;
  /// Whether it takes values of the type's wire type without a cast.
  bool is_native(const Type& type) const;
  /// Whether only the server can tell if it keeps a value of that type.
  bool needs_server_check(const Type& type) const;
  /// Whether we know its binary form.
  bool takes_binary(const Type& type) const;
};

/// The query that read_written_columns() needs. `table` is its qualified and quoted name.
std::string written_columns_sql(const std::string& table);
/// One for each column of the table.
std::vector<WrittenColumn> read_written_columns(const Result& rows);

}  // namespace dalang::postgres
