#include "writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "errors.h"
#include "staging.h"
#include "uploads.h"
#include "written_columns.h"

namespace dalang::mysql {
namespace {

constexpr auto kStagedRows = "dalang_staged_rows";
constexpr size_t kLongestName = 64;
constexpr int64_t kDefaultRowsAtOnce = 10'000;

/// Converts the rows, and checks that the table can hold them.
class StorableRows final : public BatchReader {
 public:
  StorableRows(const CheckedWrite& write, const MysqlTable& table, BatchReader& rows)
      : write_(write), table_(table), converted_(write.converted(rows)) {}

  std::optional<Batch> next() override {
    auto batch = converted_->next();
    if (batch) check_values(write_, table_, *batch);
    return batch;
  }

 private:
  const CheckedWrite& write_;
  const MysqlTable& table_;
  std::unique_ptr<BatchReader> converted_;
};

class MysqlWriter final : public Writer {
 public:
  MysqlWriter(const Source& source, MysqlTransaction& transaction, const WriteRequest& request, TablePath path)
      : source_(source),
        transaction_(transaction),
        path_(std::move(path)),
        write_(request, shown_name(source, path_), stored_type) {
    if (write_.existing && existing().is_view) refuse_write(write_.table, "it is a view.");
    if (std::holds_alternative<DropTable>(write_.what)) {
      check_dependents(/*with_views=*/true);
    } else if (makes_table()) {
      check_new_table();
    } else {
      check_existing_table();
    }
  }

  void write(BatchReader& rows) override {
    if (std::holds_alternative<DropTable>(write_.what)) return transaction_.rebind(path_, true, std::nullopt);
    ask("SAVEPOINT dalang_write");
    try {
      makes_table() ? create(rows) : apply(existing(), rows);
    } catch (const Declined&) {
      ask("ROLLBACK TO SAVEPOINT dalang_write");
      counts_ = {};
      throw;
    } catch (const UnsendableValue& error) {
      throw DataError(fmt::format("cannot write {}: {}.", printable(write_.table), error.what()));
    } catch (const StatementError& error) {
      fail(error);
    }
  }

  WriteCounts counts() const override { return counts_; }
  std::string table() const override { return write_.table; }
  std::vector<std::string> warnings() const override { return warnings_; }

 private:
  const MysqlTable& existing() const { return own_table(*write_.existing); }
  Connection& connection() { return transaction_.link().connection(source_.stop); }
  std::vector<TextRow> ask(const std::string& sql) { return connection().query(sql, source_.stop); }
  int64_t execute(const std::string& sql) { return connection().execute(sql, source_.stop); }
  bool makes_table() const { return std::holds_alternative<CreateRows>(write_.what) && !keeps_definition(write_); }

  [[noreturn]] void fail(const StatementError& error) const {
    std::string reason = staged_ ? replace_all(error.reason, staged_->name, printable(path_.name)) : error.reason;
    if (is_guard_failure(reason)) reason = fmt::format("a key is longer than {} bytes", kLongestKey);
    const std::string message = fmt::format("cannot write {}: {}", printable(write_.table), reason);
    if (error.is_about_data()) throw DataError(message);
    throw SourceError(message);
  }

  void check_existing_table() {
    const std::string engine = existing().engine;
    if (engine != "InnoDB" &&
        ask("SELECT 1 FROM information_schema.ENGINES WHERE TRANSACTIONS = 'YES' AND ENGINE = " + text_literal(engine))
            .empty()) {
      refuse_write(write_.table, fmt::format("its engine, {}, cannot undo a write that fails. Use InnoDB.", engine));
    }
    check_writable(write_, existing());
    if (!write_.only_adds() && !source_.temp_tables) {
      refuse_write(write_.table,
                   "this write needs a temporary table, and " + source_.key("temp_tables") + " is false.");
    }
    for (size_t i = 0; i < write_.columns.size(); ++i) {
      if (!write_.stores(i) || existing().columns[*write_.columns[i].position].data_type != "json") continue;
      warnings_.push_back(
          printable(fmt::format("{} stores the JSON of its column {} with its own spacing and order of keys.",
                                write_.table, quote_name(write_.columns[i].target.name))));
    }
  }

  void check_new_table() {
    const auto check_name = [&](const std::string& name) {
      const auto has_four_bytes = [](unsigned char byte) { return byte >= 0xF0; };
      if (utf8_length(name) > kLongestName || name.ends_with(' ') || std::ranges::any_of(name, has_four_bytes) ||
          is_staged_name(name)) {
        refuse_write(write_.table, fmt::format("the server takes no such name as {}.", quote_name(name)));
      }
    };
    check_name(path_.name);
    for (const StagedColumn& column : write_.columns) check_name(column.target.name);
    if (source_.max_connections < 2) {
      refuse_write(write_.table,
                   "making a table takes two connections, and " + source_.key("max_connections") + " is 1.");
    }
    definition_ = table_definition(write_, connection().server());
    if (!write_.existing) return;
    check_dependents(/*with_views=*/false);
    warnings_.push_back(printable(
        fmt::format("{} gets other columns, and so loses its defaults, checks and table options.", write_.table)));
  }

  /// The server would move foreign keys and triggers away with the old table, and leave views broken.
  void check_dependents(bool with_views) {
    const std::string database = text_literal(existing().stored_at.database);
    const std::string name = text_literal(existing().stored_at.name);
    const auto refuse_if = [&](const std::string& query, std::string_view what) {
      const auto rows = ask(query + " LIMIT 1");
      if (rows.empty()) return;
      refuse_write(write_.table, fmt::format("the {} {} depends on it. Drop that first.", what,
                                             quote_name(rows[0].at(0).value_or(""))));
    };
    const std::string refers =
        fmt::format("(UNIQUE_CONSTRAINT_SCHEMA = {} AND BINARY REFERENCED_TABLE_NAME = {})", database, name);
    const std::string owns = fmt::format("(CONSTRAINT_SCHEMA = {} AND BINARY TABLE_NAME = {})", database, name);
    refuse_if(fmt::format("SELECT CONSTRAINT_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE {} {} {}",
                          refers, with_views ? "AND NOT" : "OR", owns),
              "foreign key");
    if (!with_views) {
      return refuse_if(
          fmt::format("SELECT TRIGGER_NAME FROM information_schema.TRIGGERS WHERE EVENT_OBJECT_SCHEMA = {} "
                      "AND BINARY EVENT_OBJECT_TABLE = {}",
                      database, name),
          "trigger");
    }
    const auto ticked = [](const std::string& part) { return "`" + replace_all(part, "`", "``") + "`"; };
    refuse_if(fmt::format("SELECT TABLE_NAME FROM information_schema.VIEWS WHERE TABLE_SCHEMA = {} AND LOCATE(BINARY "
                          "{}, VIEW_DEFINITION) > 0",
                          database, text_literal(ticked(path_.database) + "." + ticked(path_.name))),
              "view");
  }

  void create(BatchReader& rows) {
    staged_ = transaction_.stage_table(path_.database, definition_, source_.stop);
    // The rows have the types that the columns are declared with, whatever they will be read as.
    Source plain = source_;
    plain.column_types.clear();
    const auto table = load_table(transaction_.schema_connection(), plain, path_, *staged_);
    for (size_t i = 0; i < write_.columns.size(); ++i) table->columns[i].type = write_.columns[i].target.type;
    if (write_.existing) {
      counts_.deleted = std::stoll(ask("SELECT count(*) FROM " + existing().stored_at.sql()).at(0).at(0).value());
    }
    add(*table, rows);
    transaction_.rebind(path_, write_.existing != nullptr, staged_);
  }

  void add(const MysqlTable& table, BatchReader& rows) {
    StorableRows storable(write_, table, rows);
    counts_.inserted = insert_rows(connection(), source_, fmt::format("{} ({})", table.from, write_.column_list()),
                                   write_.staged_types(), storable, source_.stop);
  }

  void apply(const MysqlTable& table, BatchReader& rows) {
    if (table.stored_at != table.path) staged_ = table.stored_at;
    transaction_.note_write(table);
    if (write_.only_adds()) {
      if (write_.replaces_rows()) counts_.deleted = execute("DELETE FROM " + table.from);
      return add(table, rows);
    }
    const MysqlStagingSql sql(write_, table, kStagedRows);
    StorableRows storable(write_, table, rows);
    fill_temp_table(connection(), source_, kStagedRows, {write_.staged_types(), {sql.key_columns()}}, storable,
                    source_.stop);
    for (const std::string& query : sql.repeat_queries()) {
      if (const auto found = ask(query + " LIMIT 1"); !found.empty()) write_.reject_repeat(found[0]);
    }
    for (const auto& step : sql.steps()) {
      counts_.*step.count += step.sql.starts_with("SELECT") ? add_defaults(table, step.sql) : execute(step.sql);
    }
    ask(fmt::format("DROP TEMPORARY TABLE {}", kStagedRows));
  }

  int64_t add_defaults(const MysqlTable& table, const std::string& counting) {
    const int64_t rows = std::stoll(ask(counting).at(0).at(0).value());
    for (int64_t left = rows; left > 0; left -= kDefaultRowsAtOnce) {
      const std::vector<std::string> empty(std::min(left, kDefaultRowsAtOnce), "()");
      execute(fmt::format("INSERT INTO {} () VALUES {}", table.from, join(empty, ",")));
    }
    return rows;
  }

  Source source_;
  MysqlTransaction& transaction_;
  TablePath path_;
  CheckedWrite write_;
  std::string definition_;
  std::optional<TablePath> staged_;
  WriteCounts counts_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::shared_ptr<Writer> make_writer(const Source& source, MysqlTransaction& transaction, const WriteRequest& request,
                                    TablePath path) {
  return std::make_shared<MysqlWriter>(source, transaction, request, std::move(path));
}

}  // namespace dalang::mysql
