// For a database that keeps its schema as SQL text, and can give a table other columns only by making it again.
#pragma once

#include "dalang/platform/table_write.h"

namespace DALANG_API dalang {

/// Whether the SQL has this word outside quotes and comments, in any case.
bool has_keyword(std::string_view sql, std::string_view word);
/// The same for a name, which may be in quotes.
bool has_name(std::string_view sql, std::string_view name);
/// The positions of the generated columns in a CREATE TABLE.
std::vector<size_t> generated_columns(std::string_view sql);

/// What limits a column's length where `VARCHAR(n)` does not. TableDefinition takes it for a part of the declaration.
std::string length_check(const std::string& column, size_t length);

/// A table's CREATE TABLE, as SQLite or DuckDB keeps it, and what becomes of it when a CreateRows replaces the table.
///
/// A column that keeps its name keeps its constraints and its default, and also its declaration if it keeps its type
/// and its length. A constraint or an index over a column that is lost goes with it.
class TableDefinition {
 public:
  /// `sql` is that of `write.existing`. It refers to `write`.
  TableDefinition(std::string_view sql, const CheckedWrite& write);

  /// Whether the table stays as it is, and only its rows change. A generated column would not take the rows' values.
  bool is_kept() const;
  /// The type that one of the write's columns is then declared with. `fresh` spells those that are new.
  std::string declaration(size_t column, const ColumnDeclaration& fresh) const;
  /// What follows the table's name in the new CREATE TABLE.
  std::string reshaped(const ColumnDeclaration& fresh) const;
  /// Whether a CREATE INDEX or a constraint uses a column that is lost.
  bool uses_lost_column(std::string_view sql) const;

 private:
  struct DefinedColumn {
    std::string declaration;
    std::string constraints;
    bool is_generated = false;
    bool is_not_null = false;
    size_t length = 0;  ///< From the declaration, if it has one.
  };

  /// The position of the table's column that one of the write's columns continues.
  std::optional<size_t> predecessor(size_t column) const;
  bool keeps_declaration(size_t column) const;
  /// Whether the write declares it NOT NULL, and the table does not yet.
  bool gains_not_null(size_t column) const;

  const CheckedWrite& write_;
  std::vector<DefinedColumn> columns_;
  std::vector<std::string> constraints_;
  std::string options_;  ///< Such as WITHOUT ROWID.
};

}  // namespace DALANG_API dalang
