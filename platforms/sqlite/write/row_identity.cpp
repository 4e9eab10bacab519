#include "row_identity.h"

#include <fmt/format.h>

#include "dalang/platform/table_write.h"
#include "dalang/text.h"

namespace dalang::sqlite {

void require_stored(const SqliteTable& table) {
  if (table.is_computed) refuse_write(table.name, "it is a view or a virtual table.");
}

RowIdentity row_identity(Connection& connection, const SqliteTable& table) {
  require_stored(table);
  if (table.rowid_field) return {{quote_name(table.fields[*table.rowid_field].name)}};
  if (!table.rowid.empty()) return {{table.rowid}};
  RowIdentity identity{.is_rowid = false};
  bool may_be_null = false;
  for (Statement key = connection.prepare(
           fmt::format("SELECT part.cid, part.coll FROM pragma_index_list({}, 'main') AS list, "
                       "pragma_index_xinfo(list.name, 'main') AS part WHERE list.origin = 'pk' AND part.key",
                       quote_text(table.stored_name)));
       key.step();) {
    const Field& field = table.fields.at(key.integer(0));
    may_be_null |= field.nullable;
    identity.columns.push_back(fmt::format("{} COLLATE {}", quote_name(field.name), quote_name(key.text(1))));
  }
  if (identity.columns.empty() || may_be_null) {
    refuse_write(table.name,
                 "its columns rowid, _rowid_ and oid hide the numbers of its rows, and no primary key that is NOT NULL "
                 "tells them apart. Rename one of those columns.");
  }
  return identity;
}

TablePtr identified_table(Connection& connection, const SqliteTable& table) {
  const RowIdentity identity = row_identity(connection, table);
  auto identified = std::make_shared<SqliteTable>(table);
  std::vector<std::string> added;
  for (const std::string& column : identity.columns) {
    const std::string name = fmt::format("dalang row {}", added.size() + 1);
    added.push_back(
        fmt::format("{} AS {}", identity.is_rowid ? column : "dl_identity(" + column + ")", quote_name(name)));
    identified->fields.push_back({name, identity.is_rowid ? TypeId::Int64 : TypeId::Blob, false});
    identified->storage.push_back({.always_fits = true, .generated = true});
  }
  // SQLite merges the subquery into its reader, which so keeps the table's indexes.
  identified->subquery = fmt::format("(SELECT *, {} FROM {})", join(added, ", "), table.from());
  identified->rowid = identity.is_rowid ? quote_name(identified->fields.back().name) : "";
  return identified;
}

}  // namespace dalang::sqlite
