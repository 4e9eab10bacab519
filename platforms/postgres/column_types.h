// The setting `column_types`, which has columns read as other types than their own.
#pragma once

#include <optional>

#include "source.h"
#include "table.h"

namespace dalang::postgres {

/// A column as the setting and messages name it: `schema.table.column`, with quotes where they are needed.
std::string column_path(const PostgresTable& table, std::string_view column);

/// All of its faults are UsageErrors.
class ColumnTypes {
 public:
  explicit ColumnTypes(const Source& source);

  std::optional<Type> find(const PostgresTable& table, std::string_view column) const;
  /// Throws for an entry that names some of these tables, but no column of them.
  void check_columns(const std::vector<const PostgresTable*>& tables) const;
  [[noreturn]] void reject(const std::string& problem) const;

 private:
  struct Name {
    std::string text;
    bool is_quoted = false;

    bool matches(std::string_view name) const;
  };
  struct Entry {
    std::vector<Name> path;
    Type type;

    bool is_for(const PostgresTable& table) const;
  };

  Entry take_entry(std::string_view& rest) const;

  const Source& source_;
  std::vector<Entry> entries_;
};

}  // namespace dalang::postgres
