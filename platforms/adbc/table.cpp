// What a driver says about its tables comes as nested Arrow arrays, whose layouts ADBC's specification fixes.
#include "table.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dalang/error.h"
#include "dalang/plan/column_source.h"
#include "dalang/platform/arrow_ipc.h"
#include "dalang/platform/columns.h"
#include "dalang/text.h"

namespace dalang::adbc {
namespace {

/// One struct among the nested ones.
struct Entry {
  const ArrowArray* array;
  int64_t row;

  int64_t position() const { return array->offset + row; }
  std::string text(size_t member) const {
    const ColumnView column(*array->children[member]);
    return column.is_null(position()) ? "" : std::string(column.bytes(position()));
  }
  std::vector<Entry> list(size_t member) const {
    const ColumnView column(*array->children[member]);
    std::vector<Entry> entries;
    if (column.is_null(position())) return entries;
    for (auto i = column.get<int32_t>(position()); i < column.get<int32_t>(position() + 1); ++i) {
      entries.push_back({array->children[member]->children[0], i});
    }
    return entries;
  }
};

/// Visits the entries of each schema of each catalog.
void for_each_entry(Connection& connection, ArrowArrayStream& stream,
                    const std::function<void(const std::string&, const std::string&, const Entry&)>& visit) {
  while (true) {
    Released<ArrowArray> array;
    if (!connection.next(stream, array)) return;
    for (Entry catalog{&array, 0}; catalog.row < array.length; ++catalog.row) {
      for (const Entry& schema : catalog.list(1)) {
        for (const Entry& entry : schema.list(1)) visit(catalog.text(0), schema.text(0), entry);
      }
    }
  }
}

/// A statistic's value is a dense union of a signed integer, an unsigned one, a double and bytes.
std::optional<double> number_in(const ArrowArray& value, int64_t row) {
  const int8_t member = static_cast<const int8_t*>(value.buffers[0])[value.offset + row];
  const auto place = ColumnView(value).get<int32_t>(row);
  if (member < 0 || member > 2) return std::nullopt;
  const ColumnView numbers(*value.children[member]);
  return member == 2 ? numbers.get<double>(place) : static_cast<double>(numbers.get<int64_t>(place));
}

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

bool is_opaque(const ArrowSchema& field) {
  const char* next = field.metadata;
  const auto take_size = [&] {
    int32_t size = 0;
    std::memcpy(&size, std::exchange(next, next + sizeof size), sizeof size);
    return size;
  };
  for (int32_t texts = next != nullptr ? 2 * take_size() : 0; texts > 0; --texts) {
    const int32_t size = take_size();
    if (std::string_view(std::exchange(next, next + size), size) == "arrow.opaque") return true;
  }
  return false;
}

std::vector<Field> fields_of(ArrowSchema& schema) {
  ArrowArrayStream no_rows{.get_schema =
                               [](ArrowArrayStream* self, ArrowSchema* out) {
                                 *out = std::exchange(*static_cast<ArrowSchema*>(self->private_data), {});
                                 return 0;
                               },
                           .get_next =
                               [](ArrowArrayStream*, ArrowArray* out) {
                                 out->release = nullptr;
                                 return 0;
                               },
                           .get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; },
                           .release = [](ArrowArrayStream* self) { self->release = nullptr; },
                           .private_data = &schema};
  return ArrowIpc::get().adopt(std::move(no_rows))->fields();
}

void read_schema(Connection& connection, const Source& source, const DriverName& place, ArrowSchema& schema) {
  const bool is_given = connection.try_call([&](AdbcError* error) {
    return AdbcConnectionGetTableSchema(connection.handle(), or_null(place.catalog), or_null(place.schema),
                                        place.table.c_str(), &schema, error);
  });
  if (is_given) return;
  connection.with_statement(source.stop, [&](AdbcStatement* statement, const std::stop_token&) {
    const std::string sql = fmt::format("SELECT * FROM {} WHERE 1 = 0", place.sql(source));
    Released<ArrowArrayStream> stream;
    connection.call([&](AdbcError* error) { return AdbcStatementSetSqlQuery(statement, sql.c_str(), error); });
    connection.call([&](AdbcError* error) { return AdbcStatementExecuteQuery(statement, &stream, nullptr, error); });
    connection.schema_of(stream, schema);
  });
}

void apply_column_types(const Source& source, AdbcTable& table) {
  for (const ColumnOverride& entry : source.column_types) {
    if (!equals_ignoring_case(entry.table, table.place.table)) continue;
    const auto field = std::ranges::find_if(
        table.fields, [&](const Field& each) { return equals_ignoring_case(each.name, entry.column); });
    if (field == table.fields.end() || field->type.is_nested()) {
      reject_column_overrides(
          source.name, fmt::format("{} has no column {} of single values", table.name, quote_name(entry.column)));
    }
    const auto position = static_cast<size_t>(field - table.fields.begin());
    if (field->type != entry.type) table.foreign.insert(position);
    if (entry.type.id() == TypeId::Decimal) table.opaque.erase(position);
    field->type = entry.type;
  }
}

}  // namespace

std::string quoted(const Source& source, std::string_view name) {
  return source.quote + replace_all(name, source.quote, source.quote + source.quote) + source.quote;
}

std::string DriverName::sql(const Source& source) const {
  return (needs_catalog ? adbc::quoted(source, catalog) + "." : "") +
         (schema.empty() ? "" : adbc::quoted(source, schema) + ".") + adbc::quoted(source, table);
}

std::string DriverName::shown(const Source& source) const {
  return source.name + "." + (schema.empty() ? "" : schema + ".") + table;
}

std::vector<DriverName> list_tables(Connection& connection) {
  const std::string current = connection.option(ADBC_CONNECTION_OPTION_CURRENT_CATALOG);
  Released<ArrowArrayStream> stream;
  connection.call([&](AdbcError* error) {
    return AdbcConnectionGetObjects(connection.handle(), ADBC_OBJECT_DEPTH_TABLES, nullptr, nullptr, nullptr, nullptr,
                                    nullptr, &stream, error);
  });
  std::vector<DriverName> names;
  std::set<std::string> catalogs;
  for_each_entry(connection, stream, [&](const std::string& catalog, const std::string& schema, const Entry& table) {
    const std::string type = to_lower(table.text(1));
    if ((!current.empty() && catalog != current) || type == "index" || type == "trigger") return;
    names.push_back({catalog, schema, table.text(0)});
    catalogs.insert(catalog);
  });
  for (DriverName& name : names) name.needs_catalog = catalogs.size() > 1;
  return names;
}

std::shared_ptr<AdbcTable> load_table(Connection& connection, const Source& source, const DriverName& place) {
  auto table = std::make_shared<AdbcTable>();
  table->name = place.shown(source);
  table->platform = source.name;
  table->place = place;
  Released<ArrowSchema> schema;
  read_schema(connection, source, place, schema);
  for (int64_t i = 0; i < schema.n_children; ++i) {
    if (is_opaque(*schema.children[i])) table->opaque.insert(i);
  }
  table->foreign = table->opaque;
  try {
    table->fields = fields_of(schema);
  } catch (const DataError& error) {
    throw SourceError(printable(fmt::format("cannot read {}: {}", table->name, error.what())));
  }
  apply_column_types(source, *table);
  return table;
}

std::optional<double> estimated_rows(Connection& connection, const DriverName& place) {
  std::optional<double> rows;
  Released<ArrowArrayStream> stream;
  const bool is_given = connection.try_call([&](AdbcError* error) {
    return AdbcConnectionGetStatistics(connection.handle(), or_null(place.catalog), or_null(place.schema),
                                       place.table.c_str(), /*approximate=*/1, &stream, error);
  });
  if (!is_given) return rows;
  for_each_entry(connection, stream, [&](const std::string&, const std::string& schema, const Entry& entry) {
    const auto key = ColumnView(*entry.array->children[2]).get<int16_t>(entry.position());
    if (key != ADBC_STATISTIC_ROW_COUNT_KEY || schema != place.schema || entry.text(0) != place.table) return;
    rows = number_in(*entry.array->children[3], entry.position());
  });
  return rows > 0 ? rows : std::nullopt;
}

}  // namespace dalang::adbc
