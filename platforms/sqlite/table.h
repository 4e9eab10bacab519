#pragma once

#include "connection.h"
#include "dalang/platform/column_overrides.h"

namespace dalang::sqlite {

/// What is known about the way a column is stored.
struct Storage {
  bool always_fits = false;  ///< SQLite itself enforces the type.
  bool equatable = false;    ///< Equal values are equal as stored, so an index can find them.
  bool in_order = false;     ///< And they are stored in their order.
  /// It leads an index in which all values are of the type's storage class, so a search passes over no other.
  bool searchable = false;
  bool has_ends = false;  ///< The least and greatest stored values are found without a scan.
  bool generated = false;
  bool takes_anything = false;  ///< The user asked for BLOB, and so gets a number's text.
  std::string collation;        ///< The one to name when the stored column is compared, if any.
  std::string declaration;
  std::string default_value;  ///< As the schema spells it. Empty if there is none.

  std::string collated(const std::string& column) const;
};

/// A table or a view in the schema `main`.
struct SqliteTable : SourceTable {
  std::string stored_name;
  /// Reading a row of a view or of a virtual table may take any time.
  bool is_computed = false;
  std::string rowid;             ///< A name for the rowid that no column hides. Empty if there is none.
  std::vector<Storage> storage;  ///< For each field.
  /// The field that each index without a WHERE starts with, by the index's name.
  std::map<std::string, size_t> leading_fields;
  std::optional<size_t> rowid_field;  ///< The INTEGER PRIMARY KEY.
  std::string subquery;               ///< What is read in its place, if it has the fields of an identity.

  std::string from() const;
  /// The column as it is stored, in the collation of its index.
  std::string stored(size_t field, const std::string& alias) const;
  /// The column's name for messages: `SOURCE.main.TABLE.COLUMN`, as SQL writes it.
  std::string label(size_t field) const;
};

/// Reads the columns and indexes of the table that is called exactly `name`.
std::shared_ptr<const SqliteTable> load_table(Connection& connection, const std::string& name, bool is_computed,
                                              const std::vector<ColumnOverride>& column_types);

}  // namespace dalang::sqlite
