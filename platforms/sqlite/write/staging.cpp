#include "staging.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "value_store.h"

namespace dalang::sqlite {
namespace {

/// How an upsert finds the rows with equal keys.
enum class Matching : uint8_t {
  ByIndex,  ///< Each staged key is looked up in the table.
  ByScan,   ///< Each of the table's keys is looked up among the staged ones.
  Done,     ///< The staged rows that are left have no match.
};

class SqliteStaging final : public StagingSql {
 public:
  SqliteStaging(Connection& connection, const CheckedWrite& write, const WriteDestination& destination,
                Matching matching)
      : StagingSql(write, {destination.from, kStagedTable, "rowid", destination.identity}),
        connection_(connection),
        destination_(destination),
        matching_(matching) {}

  std::string delete_matched(const UpsertRows& upsert) const {
    return fmt::format("DELETE FROM {0} WHERE rowid IN (SELECT s.rowid FROM {1} AS t CROSS JOIN {0} AS s WHERE {2})",
                       kStagedTable, destination_.from, keys_match(upsert));
  }

 private:
  const Storage& storage(size_t column) const { return destination_.kept->storage[*write_.columns[column].position]; }

  /// The plus drops the table's affinity, which would keep the index of the staged keys from serving.
  std::string matches(size_t column, const std::string& stored, const std::string& staged) const override {
    if (matching_ == Matching::Done) return "0";
    if (!storage(column).equatable) return fmt::format("{} = {}", staged, ValueStore::respelled(column, stored));
    std::string exact = fmt::format("{} = +{}", staged, stored);
    if (matching_ == Matching::ByScan) return exact;
    return fmt::format("{} = {} AND {}", storage(column).collated(stored), staged, exact);
  }

  /// The staged column stands first, and so gives the comparison its collation.
  std::string differs(size_t column, const std::string& stored, const std::string& staged) const override {
    std::string as_stored = fmt::format("{} IS NOT +{}", staged, stored);
    if (storage(column).equatable) return as_stored;
    return fmt::format("({} AND {} IS NOT {})", as_stored, staged, ValueStore::respelled(column, stored));
  }

  std::string stored(size_t column, const std::string& staged) const override {
    return destination_.guarded(write_, column, staged);
  }

  std::string default_value(size_t position) const override {
    const std::string& spelled = destination_.kept->storage[position].default_value;
    if (spelled.empty()) return "NULL";
    // A name, bare or in quotes, stands for its text there.
    if (spelled[0] == '"') return quote_text(replace_all(spelled.substr(1, spelled.size() - 2), "\"\"", "\""));
    const std::string expression = "(" + spelled + "\n)";
    return connection_.accepts("SELECT " + expression) ? expression : quote_text(spelled);
  }

  std::string insert_defaults(const std::string& from) const override {
    const SqliteTable& table = *destination_.kept;
    const size_t position = std::ranges::find(table.storage, false, &Storage::generated) - table.storage.begin();
    return fmt::format("{} INTO {} ({}) SELECT {} FROM {}", opening("INSERT"), destination_.from,
                       quote_name(table.fields[position].name),
                       position == table.rowid_field ? "NULL" : default_value(position), from);
  }

  std::string opening(std::string_view verb) const override { return destination_.opening(verb); }

  Connection& connection_;
  const WriteDestination& destination_;
  Matching matching_;
};

/// Whether an index finds just the rows with a key. Through any other, each lookup might pass much of the table.
bool has_index_on(const SqliteTable& table, const std::vector<std::string>& keys) {
  const auto is_key = [&](size_t field) {
    return table.storage[field].equatable && std::ranges::count(keys, table.fields[field].name) > 0;
  };
  return std::ranges::any_of(table.indexes, [&](const Index& index) {
    const auto leading = static_cast<size_t>(std::ranges::find_if_not(index.fields, is_key) - index.fields.begin());
    const bool is_searched = table.storage[index.fields[0]].searchable && (index.unique || !index.primary);
    return is_searched && (leading == keys.size() || (index.unique && leading == index.fields.size()));
  });
}

void index_staged_keys(Connection& connection, const CheckedWrite& write, const UpsertRows& upsert,
                       const std::stop_token& stop) {
  std::vector<std::string> names;
  for (const std::string& key : upsert.keys) {
    const auto is_key = [&](const StagedColumn& column) { return column.target.name == key; };
    names.push_back(StagingSql::column_name(std::ranges::find_if(write.columns, is_key) - write.columns.begin()));
  }
  connection.execute(fmt::format("CREATE INDEX temp.dalang_staged_keys ON dalang_staged ({})", join(names, ", ")),
                     stop);
}

void refuse_repeats(Connection& connection, const CheckedWrite& write, const StagingSql& staging,
                    const std::stop_token& stop) {
  const auto query = staging.repeat_query();
  if (!query) return;
  Statement found = connection.prepare(*query, stop);
  if (!found.step()) return;
  std::vector<std::optional<std::string>> row;
  for (int i = 0; i < sqlite3_column_count(found.handle()); ++i) {
    row.push_back(sqlite3_value_type(found.value(i)) == SQLITE_NULL ? std::nullopt : std::optional(found.text(i)));
  }
  write.reject_repeat(row);
}

}  // namespace

std::string WriteDestination::guarded(const CheckedWrite& write, size_t column, const std::string& stored) const {
  const auto& position = write.columns[column].position;
  return position && position == rowid_position ? ValueStore::not_null(column, stored) : stored;
}

void create_staged_table(Connection& connection, const CheckedWrite& write) {
  std::vector<std::string> columns;
  for (const StagedColumn& column : write.columns) {
    // Without a type a column keeps each value as it is. A rowid has one, so that SQLite can index it for the join.
    const bool is_rowid = !column.position && column.target.type == TypeId::Int64;
    columns.push_back(StagingSql::column_name(columns.size()) + (is_rowid ? " INT" : ""));
  }
  connection.execute(fmt::format("CREATE TABLE {} ({})", kStagedTable, join(columns, ", ")));
}

WriteCounts apply_staged(Connection& connection, const CheckedWrite& write, const WriteDestination& destination,
                         const std::stop_token& stop) {
  const auto* upsert = std::get_if<UpsertRows>(&write.what);
  if (upsert != nullptr) index_staged_keys(connection, write, *upsert, stop);
  const bool scans = upsert != nullptr && !has_index_on(*destination.kept, upsert->keys);
  const SqliteStaging staging(connection, write, destination, scans ? Matching::ByScan : Matching::ByIndex);
  refuse_repeats(connection, write, staging, stop);

  WriteCounts counts;
  for (StagingSql::Step step : staging.steps()) {
    if (scans && step.count == &WriteCounts::inserted) {
      // The step's own search for matches would scan the table once for each row.
      connection.execute(staging.delete_matched(*upsert), stop);
      step = SqliteStaging(connection, write, destination, Matching::Done).steps().back();
    }
    counts.*step.count += connection.execute(step.sql, stop);
  }
  return counts;
}

}  // namespace dalang::sqlite
