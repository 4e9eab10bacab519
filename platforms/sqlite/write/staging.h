// A write's rows in a temporary table, as they are to be stored, and the statements that apply them.
#pragma once

#include "../table.h"
#include "dalang/platform/table_write.h"

namespace dalang::sqlite {

inline constexpr const char* kStagedTable = "temp.dalang_staged";

/// What the statements of a write need to know of its table.
struct WriteDestination {
  std::string from;
  const SqliteTable* kept = nullptr;  ///< Null if the write makes the table, or makes it again.
  std::vector<std::string> identity;
  /// Whether the schema has ON CONFLICT clauses, which would drop or change rows without a word. OR ABORT overrides
  /// them, but also those in the statements of triggers, so it is not said without need.
  bool overrides_conflicts = false;
  std::optional<size_t> rowid_position;

  /// INSERT or UPDATE, as the table needs it.
  std::string opening(std::string_view verb) const {
    return std::string(verb) + (overrides_conflicts ? " OR ABORT" : "");
  }
  /// A stored value on its way into one of the write's columns.
  std::string guarded(const CheckedWrite& write, size_t column, const std::string& stored) const;
};

/// Makes kStagedTable, which must not exist.
void create_staged_table(Connection& connection, const CheckedWrite& write);

/// Applies the staged rows. The write's ValueStore must be alive. Throws DataError for a repeated key.
WriteCounts apply_staged(Connection& connection, const CheckedWrite& write, const WriteDestination& destination,
                         const std::stop_token& stop);

}  // namespace dalang::sqlite
