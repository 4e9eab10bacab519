#pragma once

#include "dalang/plan/table.h"

namespace dalang::postgres {

/// How a column is stored, beside the type that plans know it by.
struct StoredColumn {
  enum class Form : uint8_t {
    Plain,      ///< In the type's wire type, or one that acts and travels as that does.
    Padded,     ///< As char(n).
    Converted,  ///< In a type that must be cast to the wire type.
  };
  Form form = Form::Plain;
  bool has_own_collation = false;
};

struct PostgresTable : SourceTable {
  uint32_t oid = 0;
  std::string schema;
  std::string relation;
  bool has_children = false;
  /// Whether all of its rows are in its own heap, so that ranges of pages divide them.
  bool is_heap = false;
  std::vector<StoredColumn> stored;  ///< For each field.

  struct Extent {
    double rows = 0;
    int64_t bytes = 0;
    int64_t pages = 0;
  };
  /// Of a heap, once the catalog has given its statistics.
  mutable Extent extent;

  /// Its qualified and quoted name.
  std::string sql;
};

/// `table` must be from this platform's catalog.
inline const PostgresTable& as_postgres(const SourceTable& table) { return static_cast<const PostgresTable&>(table); }

}  // namespace dalang::postgres
