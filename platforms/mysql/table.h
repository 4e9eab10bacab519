#pragma once

#include "columns.h"
#include "connection.h"

namespace dalang::mysql {

/// A table's name on the server.
struct TablePath {
  std::string database;
  std::string name;

  auto operator<=>(const TablePath&) const = default;
  std::string sql() const;
};

struct MysqlTable final : SourceTable {
  struct IndexDetail {
    std::string name;
    std::string type;  ///< BTREE, HASH, FULLTEXT or SPATIAL.
    bool is_unique = false;
    /// Each part's field, and how many characters of it are indexed, or 0 for all. None if one is an expression.
    std::vector<std::pair<size_t, int64_t>> parts;
    double first_distinct = 0;  ///< The server's estimate for its first column.
  };

  TablePath path;
  TablePath stored_at;  ///< Differs while a transaction has yet to give the table its name.
  std::string from;     ///< What stands for it after FROM.
  bool is_view = false;
  std::string engine;
  double estimated_rows = 0;
  double bytes = 0;
  std::vector<ServerColumn> columns;  ///< One for each field.
  std::vector<IndexDetail> index_details;
};

inline const MysqlTable& own_table(const SourceTable& table) { return static_cast<const MysqlTable&>(table); }

/// The name that messages and Catalog::find() give a table.
std::string shown_name(const Source& source, const TablePath& path);

/// Reads the table's definition, and keeps others from altering it until the connection's transaction ends.
std::shared_ptr<MysqlTable> load_table(Connection& connection, const Source& source, const TablePath& path,
                                       const TablePath& stored_at);

/// The fields of a key that tells all rows apart, or none.
std::vector<size_t> identity_of(const MysqlTable& table);
/// As Catalog::with_row_identity(). Its scans lock the rows that they read, and so see their latest values.
TablePtr identified_table(const MysqlTable& table);

}  // namespace dalang::mysql
