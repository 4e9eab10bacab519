// What a table's columns take, beyond the types that plans know them by.
#pragma once

#include "connection.h"
#include "dalang/plan/value.h"

namespace dalang::postgres {

struct WrittenColumn {
  std::string declaration;  ///< Its type, as the server spells it.
  uint32_t scalar = 0;      ///< The type under any domains and arrays,
  int32_t modifier = -1;    ///< and its length or precision.
  uint32_t element = 0;     ///< For an array, the type of its elements.

  bool operator==(const WrittenColumn&) const = default;

  /// Whether the server stores this scalar as it is. It would round or cut some values without a word.
  bool keeps(const Value& value, const Type& type) const;
  /// Whether there is a value of that scalar type which it does not keep.
  bool is_picky(const Type& type) const;
  /// Whether the binary form of that type is its own.
  bool takes_binary(const Type& type) const;
};

/// The query that read_written_columns() needs. `table` is its qualified and quoted name.
std::string written_columns_sql(const std::string& table);
/// One for each column of the table.
std::vector<WrittenColumn> read_written_columns(const Result& rows);

}  // namespace dalang::postgres
