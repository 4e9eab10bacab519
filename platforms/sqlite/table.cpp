#include "table.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "declared_type.h"

namespace dalang::sqlite {
namespace {

struct StoredIndex {
  std::string name;
  bool unique = false;
  bool is_primary_key = false;
  bool partial = false;
};

class TableLoader {
 public:
  TableLoader(Connection& connection, SqliteTable& table) : connection_(connection), table_(table) {}

  void load() {
    read_columns();
    if (table_.is_computed) return;
    find_rowid();
    const std::vector<StoredIndex> indexes = list_indexes();
    // A primary key without an index of its own is the rowid.
    if (primary_key_.size() == 1 && std::ranges::none_of(indexes, &StoredIndex::is_primary_key)) {
      add_rowid_key(primary_key_[0]);
    }
    for (const StoredIndex& index : indexes) {
      if (!index.partial) add_index(index);
    }
  }

 private:
  Statement pragma(std::string_view name, const std::string& argument) {
    return connection_.prepare(fmt::format("PRAGMA main.{}({})", name, quote_text(argument)));
  }

  void read_columns() {
    enum : uint8_t { kName = 1, kType, kNotNull, kDefault, kKeyPosition, kHidden };
    const bool utf8 = connection_.is_utf8();
    for (Statement row = pragma("table_xinfo", table_.stored_name); row.step();) {
      if (row.integer(kHidden) == 1) continue;  // A virtual table's parameter.
      const std::string name = row.text(kName);
      const std::string declaration = is_untyped_in_view(name, row.text(kType)) ? "" : row.text(kType);
      const Type type = type_from_declaration(declaration);
      Storage storage{.generated = row.integer(kHidden) != 0};
      if (type == TypeId::Int64 || has_text_affinity(declaration)) {
        storage.equatable = has_known_collation(name);
        storage.in_order = storage.equatable && (type == TypeId::Int64 || (utf8 && has_binary_collation(name)));
      }
      if (row.integer(kKeyPosition) != 0) primary_key_.push_back(table_.fields.size());
      table_.fields.push_back({name, type, table_.is_computed || row.integer(kNotNull) == 0});
      table_.storage.push_back(storage);
    }
  }

  /// A view calls its column BLOB also when the column behind it has no type.
  bool is_untyped_in_view(const std::string& column, const std::string& declaration) {
    if (!table_.is_computed || declaration != "BLOB") return false;
    const Statement query = connection_.prepare(fmt::format("SELECT {} FROM {}", quote_name(column), table_.from()));
    sqlite3_stmt* handle = query.handle();
    return sqlite3_column_origin_name(handle, 0) != nullptr &&
           (sqlite3_column_decltype(handle, 0) == nullptr ||
            type_from_declaration(sqlite3_column_decltype(handle, 0)) != TypeId::Blob);
  }

  /// The program that wrote the file may have had collations of its own.
  bool has_known_collation(const std::string& column) {
    return has_binary_collation(column) ||
           connection_.accepts(fmt::format("SELECT 1 FROM {} WHERE {} = ''", table_.from(), quote_name(column)));
  }

  bool has_binary_collation(const std::string& column) {
    const char* collation = nullptr;
    return !table_.is_computed &&
           sqlite3_table_column_metadata(connection_.handle(), "main", table_.stored_name.c_str(), column.c_str(),
                                         nullptr, &collation, nullptr, nullptr, nullptr) == SQLITE_OK &&
           equals_ignoring_case(collation, "BINARY");
  }

  void find_rowid() {
    for (const char* name : {"rowid", "_rowid_", "oid"}) {
      const auto hides = [&](const Field& field) { return equals_ignoring_case(field.name, name); };
      if (std::ranges::any_of(table_.fields, hides)) continue;
      if (connection_.accepts(fmt::format("SELECT {} FROM {}", name, table_.from()))) table_.rowid = name;
      return;
    }
  }

  std::vector<StoredIndex> list_indexes() {
    enum : uint8_t { kName = 1, kUnique, kOrigin, kPartial };
    std::vector<StoredIndex> indexes;
    for (Statement row = pragma("index_list", table_.stored_name); row.step();) {
      indexes.push_back(
          {row.text(kName), row.integer(kUnique) != 0, row.text(kOrigin) == "pk", row.integer(kPartial) != 0});
    }
    return indexes;
  }

  void add_rowid_key(size_t field) {
    table_.fields[field].nullable = false;
    table_.storage[field].always_fits = true;
    table_.storage[field].has_ends = true;
    table_.indexes.push_back({{field}, true});
  }

  /// Keeps the leading columns by which pushed SQL can search. Only on such columns do distinct stored values have
  /// to be distinct values: a date has many spellings.
  void add_index(const StoredIndex& stored) {
    enum : uint8_t { kPosition, kField, kName, kDescending, kCollation, kIsKey };
    Index index{.unique = stored.unique};
    for (Statement row = pragma("index_xinfo", stored.name); row.step() && row.integer(kIsKey) != 0;) {
      const bool is_column = row.integer(kField) >= 0;
      const auto field = static_cast<size_t>(row.integer(kField));
      // An index serves only comparisons in its own collation.
      const bool binary = equals_ignoring_case(row.text(kCollation), "BINARY");
      const bool usable = is_column && binary == has_binary_collation(table_.fields[field].name);
      if (usable && row.integer(kPosition) == 0) {
        table_.leading_fields[stored.name] = field;
        if (binary) table_.storage[field].has_ends = true;
      }
      if (!usable || !table_.storage[field].equatable) {
        index.unique = false;
        break;
      }
      index.fields.push_back(field);
    }
    if (!index.fields.empty()) table_.indexes.push_back(std::move(index));
  }

  Connection& connection_;
  SqliteTable& table_;
  std::vector<size_t> primary_key_;
};

}  // namespace

std::string SqliteTable::from() const { return "main." + quote_name(stored_name); }

std::shared_ptr<const SqliteTable> load_table(Connection& connection, const std::string& name, bool is_computed) {
  auto table = std::make_shared<SqliteTable>();
  table->name = connection.source() + ".main." + name;
  table->platform = connection.source();
  table->stored_name = name;
  table->is_computed = is_computed;
  TableLoader(connection, *table).load();
  return table;
}

}  // namespace dalang::sqlite
