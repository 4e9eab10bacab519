// How the dialect names a table and reads its columns.

#include "dialect.h"
#include "table.h"
#include "wire.h"

namespace dalang::postgres {

std::string PostgresDialect::table(const SourceTable& table) const { return as_postgres(table).sql; }

ColumnSql PostgresDialect::column(const SourceTable& table, size_t field, const std::string& alias) const {
  const auto [form, has_own_collation] = as_postgres(table).stored[field];
  const std::string name = alias + "." + quote_name(table.fields[field].name);
  ColumnSql column{.value = name};
  // Casting char(n) removes its padding.
  if (form == StoredColumn::Form::Padded) column.value += "::text";
  if (form == StoredColumn::Form::Converted) column.value += "::" + wire_name(table.fields[field].type).value();
  // The database's collation takes only equal bytes as equal, and yields to any other that it meets.
  if (has_own_collation) column.value = "(" + column.value + " COLLATE \"default\")";
  if (form != StoredColumn::Form::Converted && column.value != name) column.stored = name;
  return column;
}

}  // namespace dalang::postgres
