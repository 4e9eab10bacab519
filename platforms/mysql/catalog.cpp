#include "catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "writer.h"

namespace dalang::mysql {
namespace {

std::vector<std::string> first_column(const std::vector<TextRow>& rows) {
  std::vector<std::string> values;
  for (const TextRow& row : rows) values.push_back(row.at(0).value_or(""));
  return values;
}

/// Case is ignored, but an exact match wins.
std::vector<std::string> called(const std::string& name, std::vector<std::string> names) {
  if (std::ranges::count(names, name) > 0) return {name};
  std::erase_if(names, [&](const std::string& each) { return !equals_ignoring_case(each, name); });
  return names;
}

}  // namespace

std::vector<std::string> MysqlCatalog::databases_called(const std::string& schema) {
  if (schema.empty() || schema == source_.url.database) return {source_.url.database};
  return called(schema, first_column(connection().query("SHOW DATABASES", source_.stop)));
}

std::vector<std::string> MysqlCatalog::tables_in(const std::string& database) {
  if (!stored_names_.contains(database)) {
    auto names = first_column(connection().query("SHOW TABLES FROM " + quote_name(database), source_.stop));
    std::erase_if(names, is_staged_name);
    if (database == source_.url.database) check_column_types(names);
    stored_names_[database] = std::move(names);
  }
  std::vector<std::string> names = stored_names_.at(database);
  if (transaction_ != nullptr) transaction_->amend_names(database, names);
  return names;
}

/// A misspelled entry would otherwise do nothing.
void MysqlCatalog::check_column_types(const std::vector<std::string>& tables) const {
  for (const ColumnOverride& entry : source_.column_types) {
    // A transaction may be about to make it.
    if (transaction_ != nullptr || !called(entry.table, tables).empty()) continue;
    reject_column_overrides(source_.name, fmt::format("there is no table {}.{}", quote_name(entry.table),
                                                      did_you_mean(entry.table, tables)));
  }
}

TablePtr MysqlCatalog::table_at(const TablePath& path) {
  const TablePath stored_at = transaction_ != nullptr ? transaction_->place_of(path) : path;
  TablePtr& table = tables_[stored_at];
  if (!table) table = load_table(connection(), source_, path, stored_at);
  return table;
}

std::vector<std::vector<TablePtr>> MysqlCatalog::find(const std::vector<TableName>& names) {
  std::vector<std::vector<TablePtr>> found(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].kind != TableName::Kind::Name) continue;
    for (const std::string& database : databases_called(names[i].schema)) {
      for (const std::string& name : called(names[i].text, tables_in(database))) {
        found[i].push_back(table_at({database, name}));
      }
    }
  }
  return found;
}

std::vector<TableName> MysqlCatalog::list() {
  std::vector<TableName> names;
  for (const auto& name : tables_in(source_.url.database))
    names.push_back({.schema = source_.url.database, .text = name});
  return names;
}

std::vector<TableStatistics> MysqlCatalog::statistics(const std::vector<TableUse>& uses) {
  std::vector<TableStatistics> all;
  for (const TableUse& use : uses) all.push_back(statistics_.read(use));
  return all;
}

std::vector<std::optional<Cardinality>> MysqlCatalog::probe(const std::vector<FilterProbe>& probes) {
  std::vector<std::optional<Cardinality>> all;
  for (const FilterProbe& probe : probes) all.push_back(statistics_.probe(probe));
  return all;
}

TablePtr MysqlCatalog::with_row_identity(const TablePtr& table) { return identified_table(own_table(*table)); }

std::shared_ptr<Writer> MysqlCatalog::open_writer(const WriteRequest& request) {
  if (request.existing) return make_writer(source_, *transaction_, request, own_table(*request.existing).path);
  const auto databases = databases_called(request.name.schema);
  if (databases.size() != 1) {
    refuse_write(request.name.text, fmt::format("source {} has no database {}.", quote_name(source_.name),
                                                quote_name(request.name.schema)));
  }
  return make_writer(source_, *transaction_, request, {databases[0], request.name.text});
}

}  // namespace dalang::mysql
