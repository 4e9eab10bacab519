#include "catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "writer.h"

namespace dalang::adbc {
namespace {

constexpr double kUnknownRows = 100'000;
constexpr double kBytesPerValue = 12;

/// Keeps only those that pass, if any does.
template <class Test>
void prefer(std::vector<DriverName>& names, Test test) {
  if (std::ranges::any_of(names, test)) std::erase_if(names, std::not_fn(test));
}

}  // namespace

const std::vector<DriverName>& AdbcCatalog::names() {
  if (names_) return *names_;
  Connection& connection = link_.connection(source_);
  current_schema_ = connection.option(ADBC_CONNECTION_OPTION_CURRENT_DB_SCHEMA);
  std::vector<DriverName> all = list_tables(connection);
  for (const ColumnOverride& entry : source_.column_types) {
    const auto is_it = [&](const DriverName& name) { return equals_ignoring_case(name.table, entry.table); };
    // A transaction may be about to make it.
    if (link_.is_writing || std::ranges::any_of(all, is_it)) continue;
    reject_column_overrides(source_.name, "there is no table " + quote_name(entry.table));
  }
  return names_.emplace(std::move(all));
}

std::vector<DriverName> AdbcCatalog::called(const TableName& name) {
  std::vector<DriverName> found;
  std::ranges::copy_if(names(), std::back_inserter(found), [&](const DriverName& each) {
    // A database without schemas may have catalogs in their place.
    const std::string& schema = each.schema.empty() ? each.catalog : each.schema;
    const std::string& wanted = name.schema.empty() && !each.schema.empty() ? current_schema_ : name.schema;
    return equals_ignoring_case(each.table, name.text) && (wanted.empty() || equals_ignoring_case(schema, wanted));
  });
  prefer(found, [&](const DriverName& each) { return each.schema == name.schema; });
  prefer(found, [&](const DriverName& each) { return each.table == name.text; });
  return found;
}

std::vector<std::vector<TablePtr>> AdbcCatalog::find(const std::vector<TableName>& names) {
  const std::scoped_lock lock(link_.mutex);
  std::vector<std::vector<TablePtr>> found(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].kind != TableName::Kind::Name) continue;
    for (const DriverName& place : called(names[i])) {
      TablePtr& table = tables_[place];
      if (!table) table = load_table(link_.connection(source_), source_, place);
      found[i].push_back(table);
    }
  }
  return found;
}

std::vector<TableName> AdbcCatalog::list() {
  const std::scoped_lock lock(link_.mutex);
  std::vector<TableName> all;
  for (const DriverName& name : names()) all.push_back({.schema = name.schema, .text = name.table});
  return all;
}

std::vector<TableStatistics> AdbcCatalog::statistics(const std::vector<TableUse>& uses) {
  // While a job is planned again, one of its stages may hold the connection.
  const std::unique_lock lock(link_.mutex, std::try_to_lock);
  std::vector<TableStatistics> all;
  for (const TableUse& use : uses) {
    const DriverName& place = own_table(*use.table).place;
    if (lock && !rows_.contains(place)) rows_[place] = estimated_rows(link_.connection(source_), place);
    const std::optional<double> known = rows_[place];
    const Cardinality rows = known ? Cardinality::about(*known, 1.5, 0.9) : Cardinality::about(kUnknownRows, 100, 0.5);
    all.push_back({rows, rows.expected * kBytesPerValue * static_cast<double>(use.table->fields.size())});
  }
  return all;
}

TablePtr AdbcCatalog::with_row_identity(const TablePtr& table) { refuse_changes(table->name); }

std::shared_ptr<Writer> AdbcCatalog::open_writer(const WriteRequest& request) {
  const std::scoped_lock lock(link_.mutex);
  names();
  const DriverName place =
      request.existing ? own_table(*request.existing).place
                       : DriverName{.schema = request.name.schema.empty() ? current_schema_ : request.name.schema,
                                    .table = request.name.text};
  return make_writer(source_, link_, request, place);
}

}  // namespace dalang::adbc
