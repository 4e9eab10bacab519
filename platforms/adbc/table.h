#pragma once

#include "connection.h"
#include "dalang/plan/table.h"

namespace dalang::adbc {

/// A table's name as the driver lists it. Parts that its database lacks are empty.
struct DriverName {
  std::string catalog;
  std::string schema;
  std::string table;
  bool needs_catalog = false;  ///< Whether SQL must name it.

  auto operator<=>(const DriverName&) const = default;
  std::string sql(const Source& source) const;
  /// For people.
  std::string shown(const Source& source) const;
};

struct AdbcTable final : SourceTable {
  DriverName place;
  /// The fields that the database has in another type than they are read as, so that it must not compute with them.
  std::set<size_t> foreign;
  /// Those among them that the driver only passes on as text or bytes, and cannot take back so.
  std::set<size_t> opaque;
};

inline const AdbcTable& own_table(const SourceTable& table) { return static_cast<const AdbcTable&>(table); }

std::string quoted(const Source& source, std::string_view name);

/// The tables of the current catalog, or of all if the driver names none.
std::vector<DriverName> list_tables(Connection& connection);
std::shared_ptr<AdbcTable> load_table(Connection& connection, const Source& source, const DriverName& place);
/// The driver's own estimate, if it has one.
std::optional<double> estimated_rows(Connection& connection, const DriverName& place);

}  // namespace dalang::adbc
