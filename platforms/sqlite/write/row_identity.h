// What tells the rows of a table apart while they are changed.
#pragma once

#include "../table.h"

namespace dalang::sqlite {

struct RowIdentity {
  /// The rowid, or else the columns of the primary key, each in the collation that makes it unique.
  std::vector<std::string> columns;
  /// A key's values travel as blobs, through dl_identity and dl_identified. A date would not keep its spelling.
  bool is_rowid = true;
};

/// These throw QueryError if the table's rows cannot be changed.
RowIdentity row_identity(Connection& connection, const SqliteTable& table);
/// The table as Catalog::with_row_identity() gives it.
TablePtr identified_table(Connection& connection, const SqliteTable& table);

/// Throws QueryError for a view or a virtual table.
void require_stored(const SqliteTable& table);

}  // namespace dalang::sqlite
