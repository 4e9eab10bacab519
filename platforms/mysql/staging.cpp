#include "staging.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "uploads.h"

namespace dalang::mysql {
namespace {

std::vector<std::string> identity_names(const MysqlTable& table) {
  std::vector<std::string> names;
  for (const size_t field : identity_of(table)) names.push_back(quote_name(table.fields[field].name));
  return names;
}

}  // namespace

MysqlStagingSql::MysqlStagingSql(const CheckedWrite& write, const MysqlTable& table, const std::string& staged)
    : StagingSql(write, {table.stored_at.sql(), staged, kArrival, identity_names(table)}), table_(table) {}

std::vector<size_t> MysqlStagingSql::key_columns() const {
  const auto* upsert = std::get_if<UpsertRows>(&write_.what);
  const auto* change = std::get_if<ChangeRows>(&write_.what);
  std::vector<size_t> keys;
  for (size_t i = 0; i < write_.columns.size(); ++i) {
    const bool is_key = upsert != nullptr && std::ranges::count(upsert->keys, write_.columns[i].target.name) > 0;
    if (is_key || (change != nullptr && i < change->identity_fields)) keys.push_back(i);
  }
  return keys;
}

/// A zero date is left as it is, and so equals no staged value.
ServerColumn MysqlStagingSql::column_for(size_t staged) const {
  const auto& position = write_.columns[staged].position;
  ServerColumn column = table_.columns[position ? *position : identity_of(table_).at(staged)];
  column.zero_is_null = false;
  return column;
}

std::string MysqlStagingSql::comparable(size_t column, const std::string& value) const {
  const Type& type = write_.columns[column].target.type;
  if (type.is_floating()) return "(" + value + " + 0e0)";
  return cast_type(type) == "BINARY" ? guarded(fmt::format("LENGTH({}) > {}", value, kLongestKey), value) : value;
}

std::string MysqlStagingSql::matches(size_t column, const std::string& stored, const std::string& staged) const {
  const ServerColumn target = column_for(column);
  const std::string exact = plain_value(target, stored) + " = " + staged;
  const Sql searched = target.data_type == "uuid" ? Sql(as_characters(staged)) : in_collation_of(target, staged);
  return searched ? fmt::format("{} = {} AND {}", stored, *searched, exact) : exact;
}

std::string MysqlStagingSql::identifies(size_t column, const std::string& stored, const std::string& staged) const {
  return matches(column, stored, staged);
}

std::string MysqlStagingSql::differs(size_t column, const std::string& stored, const std::string& staged) const {
  return fmt::format("NOT ({} <=> {})", plain_value(column_for(column), stored), staged);
}

std::string MysqlStagingSql::stored(size_t column, const std::string& staged) const {
  return write_.columns[column].target.type.carrier() == TypeId::Text ? as_characters(staged) : staged;
}

std::string MysqlStagingSql::update_statement(const std::string& assignments, const std::string& condition) const {
  return fmt::format("UPDATE {} AS s, {} AS t SET {} WHERE {}", names_.staged, names_.table, assignments, condition);
}

std::string MysqlStagingSql::delete_statement(const std::string& picked) const {
  return fmt::format("DELETE t FROM {} AS s, {} AS t WHERE {} AND {}", names_.staged, names_.table, identities_match(),
                     picked);
}

}  // namespace dalang::mysql
