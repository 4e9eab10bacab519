#pragma once

#include "dalang/plan/table.h"
#include "dalang/text.h"

namespace dalang::postgres {

/// How a column is stored, beside the type that plans know it by.
struct StoredColumn {
  enum class Form : uint8_t {
    Plain,      ///< In the type's wire type, or one that acts and travels as that does.
    Padded,     ///< As char(n).
    Converted,  ///< In a type that must be converted to the wire type.
  };
  /// What it can hold that the plan's type cannot.
  enum class Excess : uint8_t { None, NotANumber, Digits, Dimensions, Hours };
  /// How a value is compared with the column as it is stored, which is what an index serves.
  struct Key {
    enum class Kind : uint8_t { None, Text, Enum, Oid, Number };
    Kind kind = Kind::None;
    std::string type;  ///< What the value is cast to.
    std::string equals = "=";
    std::string collation;  ///< The column's own, if the role may name it.
    bool is_exact = true;   ///< Otherwise it takes some different values as equal, even apart from padding.

    bool operator==(const Key&) const = default;
  };

  Form form = Form::Plain;
  /// For Converted, if a cast will not do: SQL in which `{}` is the column.
  std::string conversion;
  Excess excess = Excess::None;
  Key key;
  bool has_own_collation = false;
  bool is_granted = true;
  /// For Converted: whether the text in which the server sends a value, read as the wire type, is the plan's value.
  bool is_value_of_its_text = false;
  std::string system_name;  ///< If it is a system column, which plans know by another name.

  // These two hold for one scan in one fragment.
  bool is_semi_join_key = false;
  /// Whether the server must fail on an excess, because the value may not come to the decoder as it is.
  bool is_checked = false;
};

struct PostgresTable : SourceTable {
  uint32_t oid = 0;
  std::string schema;
  std::string relation;
  bool has_children = false;
  /// Whether all of its rows are in its own heap.
  bool is_heap = false;
  /// Whether some of its rows may come from a foreign table.
  bool is_foreign = false;
  /// Whether the role may read the table as a whole, and so its system columns.
  bool is_granted = true;
  std::vector<StoredColumn> stored;  ///< For each field.
  /// Its columns and the role's rights to them as the server's catalog has them, to notice a change by.
  std::string definition;

  struct Extent {
    double rows = 0;
    int64_t bytes = 0;
    int64_t pages = 0;  ///< Of the longest heap.
    std::string heaps;  ///< Of a table with children: their oids and its own, as the text of an array.
  };
  /// Of a table whose rows are all in heaps, once the catalog has given its statistics.
  mutable Extent extent;

  /// Its qualified and quoted name.
  std::string sql;

  /// The quoted name of a field's column.
  std::string column_sql(size_t field) const {
    return quote_name(stored[field].system_name.empty() ? fields[field].name : stored[field].system_name);
  }
};

/// `table` must be from this platform's catalog.
inline const PostgresTable& as_postgres(const SourceTable& table) { return static_cast<const PostgresTable&>(table); }

}  // namespace dalang::postgres
