#include "table.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/platform/table_write.h"
#include "dalang/text.h"
#include "errors.h"

namespace dalang::mysql {
namespace {

double number_in(const std::optional<std::string>& text) { return text ? std::strtod(text->c_str(), nullptr) : 0; }

class TableLoader {
 public:
  TableLoader(Connection& connection, const Source& source, MysqlTable& table)
      : connection_(connection), source_(source), table_(table) {}

  void load() {
    try {
      connection_.query(fmt::format("SELECT 1 FROM {} LIMIT 0", table_.from), source_.stop);
    } catch (const StatementError& error) {
      throw SourceError(fmt::format("cannot read {}: {}", printable(table_.name), error.reason));
    }
    for (const TextRow& row : describe("TABLE_TYPE, ENGINE, TABLE_ROWS, DATA_LENGTH", "TABLES", "1")) {
      table_.is_view = row[0].value_or("").ends_with("VIEW");
      table_.engine = row[1].value_or("");
      table_.estimated_rows = number_in(row[2]);
      table_.bytes = number_in(row[3]);
    }
    load_columns();
    if (table_.fields.empty()) throw SourceError(fmt::format("cannot read the columns of {}.", printable(table_.name)));
    if (!table_.is_view) load_indexes();
  }

 private:
  std::vector<TextRow> describe(std::string_view columns, std::string_view view, std::string_view order) {
    const TablePath& path = table_.stored_at;
    auto rows =
        connection_.query(fmt::format("SELECT {}, TABLE_NAME FROM information_schema.{} WHERE TABLE_SCHEMA = {} "
                                      "AND TABLE_NAME = {} ORDER BY {}",
                                      columns, view, text_literal(path.database), text_literal(path.name), order),
                          source_.stop);
    // The comparison may ignore case.
    std::erase_if(rows, [&](const TextRow& row) { return row.back() != path.name; });
    return rows;
  }

  void load_columns() {
    constexpr auto kColumns =
        "COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, CHARACTER_SET_NAME, COLLATION_NAME, CHARACTER_MAXIMUM_LENGTH, "
        "CHARACTER_OCTET_LENGTH, COALESCE(NUMERIC_PRECISION, DATETIME_PRECISION), NUMERIC_SCALE, IS_NULLABLE, EXTRA";
    for (const TextRow& row : describe(kColumns, "COLUMNS", "ORDINAL_POSITION")) {
      const std::string extra = row[10].value_or("");
      ServerColumn column{.name = row[0].value_or(""),
                          .data_type = row[1].value_or(""),
                          .declaration = row[2].value_or(""),
                          .charset = row[3].value_or(""),
                          .collation = row[4].value_or(""),
                          .characters = static_cast<int64_t>(number_in(row[5])),
                          .bytes = static_cast<int64_t>(number_in(row[6])),
                          .precision = static_cast<int>(number_in(row[7])),
                          .is_automatic = extra.find("auto_increment") != std::string::npos};
      if (row[8]) column.scale = static_cast<int>(number_in(row[8]));
      classify(column);
      // MySQL says DEFAULT_GENERATED of a column with a computed default.
      if (extra.find(" GENERATED") != std::string::npos && extra.find("DEFAULT_GENERATED") == std::string::npos) {
        table_.generated.push_back(table_.fields.size());
      }
      // A view may turn a column that is NOT NULL into NULL, and still say so.
      table_.fields.push_back({column.name, column.type, row[9] != "NO" || table_.is_view});
      table_.columns.push_back(std::move(column));
    }
    apply_column_types();
    for (size_t i = 0; i < table_.fields.size(); ++i) {
      ServerColumn& column = table_.columns[i];
      column.zero_is_null = source_.zero_dates_are_null && column.kind == ServerColumn::Kind::Date;
      table_.fields[i].type = column.type;
      table_.fields[i].nullable |= column.zero_is_null;
    }
  }

  void apply_column_types() {
    if (table_.path.database != source_.url.database) return;
    for (const ColumnOverride& entry : source_.column_types) {
      if (!equals_ignoring_case(entry.table, table_.path.name)) continue;
      const auto column = std::ranges::find_if(
          table_.columns, [&](const ServerColumn& each) { return equals_ignoring_case(each.name, entry.column); });
      if (column == table_.columns.end()) {
        reject_column_overrides(source_.name,
                                fmt::format("{} has no column {}", table_.name, quote_name(entry.column)));
      }
      if (!retype(*column, entry.type)) {
        reject_column_overrides(source_.name, fmt::format("{}.{} is {}, which cannot be read as {}", table_.name,
                                                          column->name, column->declaration, entry.type.sql()));
      }
    }
  }

  void load_indexes() {
    std::set<std::string> on_expressions;
    auto& details = table_.index_details;
    for (const TextRow& row : describe("INDEX_NAME, INDEX_TYPE, NON_UNIQUE, COLUMN_NAME, SUB_PART, CARDINALITY",
                                       "STATISTICS", "CAST(INDEX_NAME AS BINARY), SEQ_IN_INDEX")) {
      if (details.empty() || details.back().name != row[0]) {
        details.push_back({row[0].value_or(""), row[1].value_or(""), row[2] == "0", {}, number_in(row[5])});
      }
      const auto field = std::ranges::find(table_.fields, row[3].value_or(""), &Field::name);
      if (field == table_.fields.end()) on_expressions.insert(details.back().name);
      details.back().parts.emplace_back(field - table_.fields.begin(), static_cast<int64_t>(number_in(row[4])));
    }
    for (auto& detail : details) {
      if (on_expressions.contains(detail.name)) detail.parts.clear();
      if (detail.type == "BTREE" && !detail.parts.empty()) add_index(detail);
    }
  }

  void add_index(const MysqlTable::IndexDetail& detail) {
    using Kind = ServerColumn::Kind;
    Index index{.unique = detail.is_unique, .primary = detail.name == "PRIMARY"};
    for (const auto& [field, prefix] : detail.parts) {
      ServerColumn& column = table_.columns[field];
      column.is_indexed = true;
      // Distinct stored values may be read as the same one.
      if (column.kind == Kind::Decimal && column.type == TypeId::Double) index.unique = false;
      index.fields.push_back(field);
    }
    table_.indexes.push_back(std::move(index));
  }

  Connection& connection_;
  const Source& source_;
  MysqlTable& table_;
};

}  // namespace

std::string TablePath::sql() const { return quote_name(database) + "." + quote_name(name); }

std::string shown_name(const Source& source, const TablePath& path) {
  return fmt::format("{}.{}.{}", source.name, path.database, path.name);
}

std::shared_ptr<MysqlTable> load_table(Connection& connection, const Source& source, const TablePath& path,
                                       const TablePath& stored_at) {
  auto table = std::make_shared<MysqlTable>();
  table->name = shown_name(source, path);
  table->platform = source.name;
  table->path = path;
  table->stored_at = stored_at;
  table->from = stored_at.sql();
  TableLoader(connection, source, *table).load();
  return table;
}

std::vector<size_t> identity_of(const MysqlTable& table) {
  const Index* best = nullptr;
  for (const Index& index : table.indexes) {
    const auto is_nullable = [&](size_t field) { return table.fields[field].nullable; };
    if (index.unique && (index.primary || (best == nullptr && std::ranges::none_of(index.fields, is_nullable)))) {
      best = &index;
    }
  }
  return best != nullptr ? best->fields : std::vector<size_t>();
}

TablePtr identified_table(const MysqlTable& table) {
  if (table.is_view) refuse_write(table.name, "it is a view.");
  const std::vector<size_t> key = identity_of(table);
  if (key.empty()) {
    refuse_write(table.name, "it has no primary key, so the server cannot tell which rows to change. Give it one.");
  }
  auto identified = std::make_shared<MysqlTable>(table);
  std::vector<std::string> items;
  for (const Field& field : table.fields) items.push_back(quote_name(field.name));
  for (size_t i = 0; i < key.size(); ++i) {
    ServerColumn column = table.columns[key[i]];
    column.zero_is_null = false;
    const std::string name = i + 1 < key.size() ? fmt::format("dalang key {}", i) : "dalang row";
    items.push_back(quote_name(column.name) + " AS " + quote_name(name));
    identified->fields.push_back({name, column.type, false});
    identified->columns.push_back(std::move(column));
  }
  identified->from = fmt::format("(SELECT {} FROM {} FOR UPDATE)", join(items, ", "), table.from);
  return identified;
}

}  // namespace dalang::mysql
