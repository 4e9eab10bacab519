#include "table.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "dalang/text.h"
#include "declared_type.h"
#include "index_search.h"

namespace dalang::sqlite {
namespace {

constexpr const char* kBinary = "binary";

struct IndexKey {
  size_t field;
  std::string collation;
};

struct StoredIndex {
  std::string name;
  bool unique = false;
  bool is_primary_key = false;
  bool partial = false;
  std::vector<IndexKey> keys;  ///< The leading ones that SQLite can search by here.
};

/// Tables or views, each with one of its columns.
using Reads = std::set<std::pair<std::string, std::string>>;

int note_read(void* reads, int action, const char* table, const char* column, const char* /*schema*/,
              const char* /*view*/) try {
  if (action == SQLITE_READ && table != nullptr && column != nullptr)
    static_cast<Reads*>(reads)->emplace(table, column);
  return SQLITE_OK;
} catch (const std::bad_alloc&) {
  return SQLITE_DENY;
}

/// Whether a query reads a column that is declared as a blob, or a view that may cast to one.
bool may_read_blobs(Connection& connection, const std::string& sql) {
  Reads reads;
  {
    const auto forget = [](sqlite3* handle) { sqlite3_set_authorizer(handle, nullptr, nullptr); };
    const std::unique_ptr<sqlite3, decltype(forget)> watched(connection.handle());
    sqlite3_set_authorizer(watched.get(), note_read, &reads);
    connection.prepare(sql);
  }
  return std::ranges::any_of(reads, [&](const auto& read) {
    const auto& [table, column] = read;
    const char* declaration = nullptr;
    if (sqlite3_table_column_metadata(connection.handle(), "main", table.c_str(), column.c_str(), &declaration, nullptr,
                                      nullptr, nullptr, nullptr) == SQLITE_OK) {
      return declaration != nullptr && type_from_declaration(declaration) == TypeId::Blob;
    }
    return connection.integer(fmt::format(
               "SELECT 1 FROM main.sqlite_master WHERE type = 'view' AND name = {} AND instr(lower(sql), 'blob')",
               quote_text(table))) != 0;
  });
}

class TableLoader {
 public:
  TableLoader(Connection& connection, SqliteTable& table, const std::vector<ColumnOverride>& column_types)
      : connection_(connection), table_(table), column_types_(column_types), utf8_(connection.is_utf8()) {}

  void load() {
    read_columns();
    if (table_.is_computed) return follow_origins();
    find_rowid();
    const std::vector<StoredIndex> indexes = list_indexes();
    // A primary key without an index of its own is the rowid.
    if (primary_key_.size() == 1 && std::ranges::none_of(indexes, &StoredIndex::is_primary_key)) {
      add_rowid_key(primary_key_[0]);
    }
    for (size_t field = 0; field < table_.fields.size(); ++field) choose_index(field, indexes);
    for (const StoredIndex& index : indexes) add_index(index);
    for (size_t field = 0; field < table_.fields.size(); ++field) finish(field);
    if (connection_.is_writing()) add_unsearched_key();
  }

 private:
  Statement pragma(std::string_view name, const std::string& argument) {
    return connection_.prepare(fmt::format("PRAGMA main.{}({})", name, quote_text(argument)));
  }

  void read_columns() {
    enum : uint8_t { kName = 1, kType, kNotNull, kDefault, kKeyPosition, kHidden };
    for (Statement row = pragma("table_xinfo", table_.stored_name); row.step();) {
      if (row.integer(kHidden) == 1) continue;  // A virtual table's parameter.
      const std::string name = row.text(kName);
      const std::string declaration = is_untyped_in_view(name, row.text(kType)) ? "" : row.text(kType);
      const Type declared = type_from_declaration(declaration);
      const auto given = std::ranges::find_if(column_types_, [&](const ColumnOverride& entry) {
        return equals_ignoring_case(entry.table, table_.stored_name) && equals_ignoring_case(entry.column, name);
      });
      const Type type = given != column_types_.end() ? given->type : declared;
      // The affinity of such a column leaves each value only one way to be stored.
      const bool equatable = type == declared && (type == TypeId::Int64 || has_text_affinity(declaration));
      if (row.integer(kKeyPosition) != 0) primary_key_.push_back(table_.fields.size());
      if (row.integer(kHidden) != 0) table_.generated.push_back(table_.fields.size());
      table_.fields.push_back({name, type, table_.is_computed || row.integer(kNotNull) == 0});
      table_.storage.push_back({.equatable = equatable,
                                .in_order = equatable && (type == TypeId::Int64 || (utf8_ && !table_.is_computed)),
                                .generated = row.integer(kHidden) != 0,
                                .takes_anything = given != column_types_.end() && type == TypeId::Blob,
                                .collation = kBinary,
                                .declaration = declaration,
                                .default_value = row.text(kDefault)});
    }
  }

  /// A view calls its column BLOB also when the column behind it has no type, and when the branches of a UNION may
  /// differ in type, as a column and any function's result may.
  bool is_untyped_in_view(const std::string& column, const std::string& declaration) {
    if (!table_.is_computed || declaration != "BLOB") return false;
    const std::string sql = fmt::format("SELECT {} FROM {}", quote_name(column), table_.from());
    const Statement query = connection_.prepare(sql);
    if (sqlite3_column_origin_name(query.handle(), 0) == nullptr) return !may_read_blobs(connection_, sql);
    const char* behind = sqlite3_column_decltype(query.handle(), 0);
    return behind == nullptr || type_from_declaration(behind) != TypeId::Blob;
  }

  /// A comparison of a view's column reaches the indexes of the table behind it.
  void follow_origins() {
    std::map<std::string, std::shared_ptr<const SqliteTable>> origins;
    const Statement query = connection_.prepare("SELECT * FROM " + table_.from());
    for (size_t field = 0; field < table_.fields.size(); ++field) {
      Storage& storage = table_.storage[field];
      const char* table = sqlite3_column_table_name(query.handle(), static_cast<int>(field));
      const char* column = sqlite3_column_origin_name(query.handle(), static_cast<int>(field));
      if (!storage.equatable || table == nullptr || column == nullptr) continue;
      auto& origin = origins[table];
      if (!origin) origin = load_table(connection_, table, false, {});
      const auto found = std::ranges::find(origin->fields, column, &Field::name);
      if (found == origin->fields.end() || found->type != table_.fields[field].type) continue;
      const Storage& behind = origin->storage[found - origin->fields.begin()];
      storage.equatable = behind.equatable;
      storage.in_order &= behind.equatable;
      storage.collation = behind.collation.empty() ? own_collation(table, column) : behind.collation;
    }
  }

  std::string own_collation(const std::string& table, const std::string& column) {
    const char* collation = nullptr;
    const int status = sqlite3_table_column_metadata(connection_.handle(), "main", table.c_str(), column.c_str(),
                                                     nullptr, &collation, nullptr, nullptr, nullptr);
    return status == SQLITE_OK ? to_lower(collation) : kBinary;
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
      const bool partial = row.integer(kPartial) != 0;
      indexes.push_back({row.text(kName), row.integer(kUnique) != 0 && !partial, row.text(kOrigin) == "pk", partial});
      read_keys(indexes.back());
    }
    return indexes;
  }

  void read_keys(StoredIndex& index) {
    enum : uint8_t { kField = 1, kName, kDescending, kCollation, kIsKey };
    for (Statement row = pragma("index_xinfo", index.name); row.step() && row.integer(kIsKey) != 0;) {
      std::string collation = to_lower(row.text(kCollation));
      // The program that wrote the file may have had collations of its own.
      if (row.integer(kField) < 0 || (collation != kBinary && collation != "nocase" && collation != "rtrim")) {
        index.unique = false;
        return;
      }
      index.keys.push_back({static_cast<size_t>(row.integer(kField)), std::move(collation)});
    }
  }

  void add_rowid_key(size_t field) {
    table_.fields[field].nullable = false;
    table_.rowid_field = field;
    Storage& storage = table_.storage[field];
    if (!storage.equatable) return;
    storage.always_fits = storage.searchable = storage.has_ends = true;
    table_.indexes.push_back({.fields = {field}, .unique = true, .primary = true});
  }

  /// An index serves only comparisons in its own collation, and text that is equal by bytes is so in all of them.
  /// So the field takes that of its best index: one that it leads, and then one in the order of bytes.
  void choose_index(size_t field, const std::vector<StoredIndex>& indexes) {
    Storage& storage = table_.storage[field];
    if (storage.always_fits) return;
    int best = 0;
    for (const StoredIndex& index : indexes) {
      const auto key = std::ranges::find(index.keys, field, &IndexKey::field);
      if (key == index.keys.end()) continue;
      const bool leads = key == index.keys.begin() && holds_all_values(index);
      const int rank = (leads ? 3 : 1) + (key->collation == kBinary ? 1 : 0);
      if (rank <= best) continue;
      best = rank;
      storage.collation = key->collation;
      storage.searchable = leads;
    }
    if (best == 0 || (!storage.searchable && !storage.equatable)) return;
    // Otherwise the column is read row by row, where a value that does not fit is an error.
    const bool is_sound = (!storage.searchable || index_has_one_class(connection_, table_, field)) &&
                          first_values_fit(connection_, table_, field);
    storage.searchable &= is_sound;
    const Type& type = table_.fields[field].type;
    storage.equatable = is_sound && (type == TypeId::Int64 || type == TypeId::Text);
    storage.in_order = storage.equatable && (storage.in_order || type == TypeId::Int64);
  }

  /// A partial index does if it leaves out only NULLs.
  bool holds_all_values(const StoredIndex& index) {
    return !index.partial || connection_.accepts(fmt::format("SELECT 1 FROM {} INDEXED BY {} WHERE {} > 0",
                                                             table_.from(), quote_name(index.name),
                                                             quote_name(table_.fields[index.keys[0].field].name)));
  }

  /// Keeps the leading columns by which pushed SQL can search. Only on equatable ones do distinct stored values have
  /// to be distinct values: a date has many spellings.
  void add_index(const StoredIndex& stored) {
    if (stored.keys.empty() || !holds_all_values(stored)) return;
    Index index{.unique = stored.unique};
    for (const auto& [field, collation] : stored.keys) {
      Storage& storage = table_.storage[field];
      const bool usable = collation == storage.collation;
      const bool leads = usable && index.fields.empty();
      if (leads && !stored.partial) {
        table_.leading_fields[stored.name] = field;
        storage.has_ends |= collation == own_collation(table_.stored_name, table_.fields[field].name);
      }
      if (usable && (storage.equatable || (leads && storage.searchable))) index.fields.push_back(field);
      if (!usable || !storage.equatable) {
        index.unique = false;
        break;
      }
    }
    index.primary = stored.is_primary_key && index.fields.size() == primary_key_.size();
    if (!index.fields.empty()) table_.indexes.push_back(std::move(index));
  }

  /// An upsert takes its keys from the primary key, also where pushed SQL cannot search by all of that.
  void add_unsearched_key() {
    if (primary_key_.empty() || std::ranges::any_of(table_.indexes, &Index::primary)) return;
    table_.indexes.push_back({.fields = primary_key_, .primary = true});
  }

  /// SQLite carries `column = constant` into the other conditions, and so would check the constant in place of the
  /// column. A COLLATE stops that, so it stays unless the column's index was checked.
  void finish(size_t field) {
    Storage& storage = table_.storage[field];
    const Field& column = table_.fields[field];
    storage.in_order &= column.type == TypeId::Int64 || storage.collation == kBinary;
    if (storage.searchable && storage.collation == own_collation(table_.stored_name, column.name)) {
      storage.collation.clear();
    }
  }

  Connection& connection_;
  SqliteTable& table_;
  const std::vector<ColumnOverride>& column_types_;
  bool utf8_;
  std::vector<size_t> primary_key_;
};

}  // namespace

std::string Storage::collated(const std::string& column) const {
  return collation.empty() ? column : fmt::format("({} COLLATE {})", column, collation);
}

std::string SqliteTable::from() const { return subquery.empty() ? "main." + quote_name(stored_name) : subquery; }

std::string SqliteTable::stored(size_t field, const std::string& alias) const {
  return storage[field].collated(alias + "." + quote_name(fields[field].name));
}

std::string SqliteTable::label(size_t field) const {
  return fmt::format("{}.main.{}.{}", platform, spelled_name(stored_name), spelled_name(fields[field].name));
}

std::shared_ptr<const SqliteTable> load_table(Connection& connection, const std::string& name, bool is_computed,
                                              const std::vector<ColumnOverride>& column_types) {
  auto table = std::make_shared<SqliteTable>();
  table->name = connection.source() + ".main." + name;
  table->platform = connection.source();
  table->stored_name = name;
  table->is_computed = is_computed;
  TableLoader(connection, *table, column_types).load();
  return table;
}

}  // namespace dalang::sqlite
