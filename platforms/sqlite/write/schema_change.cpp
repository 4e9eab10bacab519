#include "schema_change.h"

#include <fmt/format.h>

#include "dalang/text.h"

namespace dalang::sqlite {
namespace {

std::vector<std::string> texts(Connection& connection, const std::string& sql) {
  std::vector<std::string> all;
  for (Statement row = connection.prepare(sql); row.step();) all.push_back(row.text(0));
  return all;
}

/// The other tables with a foreign key to this one, as `key`, that meets `condition`.
std::vector<std::string> children_of(Connection& connection, const SqliteTable& table,
                                     std::string_view condition = "1") {
  return texts(connection, fmt::format("SELECT DISTINCT child.name FROM main.sqlite_schema AS child, "
                                       "pragma_foreign_key_list(child.name, 'main') AS key WHERE child.type = 'table' "
                                       "AND key.\"table\" = {0} COLLATE NOCASE AND child.name <> {0} AND {1}",
                                       quote_text(table.stored_name), condition));
}

/// While it lives, a name in double quotes that no column has is an error. Otherwise SQLite takes it for a text.
class OnlyNamesInQuotes {
 public:
  explicit OnlyNamesInQuotes(Connection& connection) : handle_(connection.handle()) {
    sqlite3_db_config(handle_, SQLITE_DBCONFIG_DQS_DML, -1, &before_);
    sqlite3_db_config(handle_, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  }
  OnlyNamesInQuotes(const OnlyNamesInQuotes&) = delete;
  OnlyNamesInQuotes& operator=(const OnlyNamesInQuotes&) = delete;
  ~OnlyNamesInQuotes() { sqlite3_db_config(handle_, SQLITE_DBCONFIG_DQS_DML, before_, nullptr); }

 private:
  sqlite3* handle_;
  int before_ = 0;
};

/// Finds what a change of the schema breaks, by compiling statements that use each view, trigger and foreign key.
class Dependents {
 public:
  Dependents(Connection& connection, const SqliteTable& table)
      : connection_(connection), table_(table), before_(compile()) {}

  void refuse_if_broken(std::string_view why) {
    for (const auto& [use, error] : compile()) {
      const auto earlier = before_.find(use);
      if (error.empty() || earlier == before_.end() || !earlier->second.empty()) continue;
      refuse_write(table_.name, fmt::format("{} {}: {}.", use.first, why, error));
    }
  }

 private:
  /// For each object and the number of a statement that uses it: SQLite's error, if any.
  using Errors = std::map<std::pair<std::string, size_t>, std::string>;

  Errors compile() {
    Errors errors;
    const auto attempt = [&](const std::string& object, const std::vector<std::string>& statements) {
      const auto error = [&](const std::string& sql) {
        return connection_.accepts(sql) ? std::string() : sqlite3_errmsg(connection_.handle());
      };
      for (size_t i = 0; i < statements.size(); ++i) {
        errors[{object, 2 * i}] = error(statements[i]);
        const OnlyNamesInQuotes strictly(connection_);
        errors[{object, 2 * i + 1}] = error(statements[i]);
      }
    };
    for (const auto& view : texts(connection_, "SELECT name FROM main.sqlite_schema WHERE type = 'view'")) {
      attempt("the view " + quote_name(view), {"SELECT * FROM main." + quote_name(view)});
    }
    for (const auto& name :
         texts(connection_, "SELECT DISTINCT tbl_name FROM main.sqlite_schema WHERE type = 'trigger'")) {
      attempt("a trigger on " + quote_name(name), writes_to(name));
    }
    for (const auto& child : children_of(connection_, table_)) {
      attempt("a foreign key of " + quote_name(child), writes_to(child));
    }
    return errors;
  }

  std::vector<std::string> writes_to(const std::string& name) {
    const std::string table = "main." + quote_name(name);
    std::vector<std::string> assignments;
    if (connection_.accepts("SELECT * FROM " + table)) {
      assignments = texts(connection_, fmt::format("SELECT name FROM pragma_table_info({}, 'main')", quote_text(name)));
    }
    for (std::string& column : assignments) column = quote_name(column) + " = NULL";
    return {fmt::format("INSERT INTO {} DEFAULT VALUES", table), "DELETE FROM " + table,
            fmt::format("UPDATE {} SET {}", table, join(assignments, ", "))};
  }

  Connection& connection_;
  const SqliteTable& table_;
  Errors before_;
};

std::vector<std::string> attached_sql(Connection& connection, const SqliteTable& table, std::string_view type) {
  return texts(connection, fmt::format("SELECT sql FROM main.sqlite_schema WHERE type = '{}' AND tbl_name = {} "
                                       "COLLATE NOCASE AND sql IS NOT NULL ORDER BY rowid",
                                       type, quote_text(table.stored_name)));
}

/// What puts back the greatest number that AUTOINCREMENT has given, if it has.
std::vector<std::string> sequence_sql(Connection& connection, const SqliteTable& table) {
  const std::string sql = fmt::format(
      "SELECT 'INSERT INTO main.sqlite_sequence VALUES (' || quote(name) || ', ' || quote(seq) || ')' "
      "FROM main.sqlite_sequence WHERE name = {}",
      quote_text(table.stored_name));
  return connection.accepts(sql) ? texts(connection, sql) : std::vector<std::string>();
}

}  // namespace

std::string table_sql(Connection& connection, const SqliteTable& table) {
  return attached_sql(connection, table, "table").at(0);
}

bool is_strict(Connection& connection, const SqliteTable& table) {
  return connection.integer(fmt::format("SELECT strict FROM pragma_table_list({}) WHERE schema = 'main'",
                                        quote_text(table.stored_name))) != 0;
}

void refuse_cascades(Connection& connection, const SqliteTable& table) {
  if (connection.integer("PRAGMA foreign_keys") == 0) return;
  for (const auto& child : children_of(connection, table, "key.on_delete NOT IN ('NO ACTION', 'RESTRICT')")) {
    if (connection.integer(fmt::format("SELECT 1 FROM main.{} LIMIT 1", quote_name(child))) == 0) continue;
    refuse_write(table.name, fmt::format("replacing its rows would change those of {}, whose foreign key has an ON "
                                         "DELETE action. Use an upsert or MERGE.",
                                         quote_name(child)));
  }
}

void drop_table(Connection& connection, const SqliteTable& table) {
  for (const auto& child : children_of(connection, table)) {
    refuse_write(table.name, fmt::format("a foreign key of {} depends on it.", quote_name(child)));
  }
  Dependents dependents(connection, table);
  connection.execute("DROP TABLE " + table.from());
  dependents.refuse_if_broken("depends on it");
}

void reshape_table(Connection& connection, const SqliteTable& table, const TableDefinition& definition,
                   const ColumnDeclaration& declaration) {
  const std::string columns = definition.reshaped(declaration);
  std::vector<std::string> statements = attached_sql(connection, table, "index");
  std::erase_if(statements, [&](const std::string& index) { return definition.uses_lost_column(index); });
  statements.insert(statements.begin(), fmt::format("CREATE TABLE {} {}", table.from(), columns));
  std::ranges::copy(attached_sql(connection, table, "trigger"), std::back_inserter(statements));
  if (has_keyword(columns, "autoincrement")) {
    std::ranges::copy(sequence_sql(connection, table), std::back_inserter(statements));
  }

  Dependents dependents(connection, table);
  connection.execute("DROP TABLE " + table.from());
  for (const std::string& sql : statements) {
    if (!connection.accepts(sql)) {
      refuse_write(table.name, fmt::format("its definition does not fit the new columns: {}. Drop the table first.",
                                           sqlite3_errmsg(connection.handle())));
    }
    connection.execute(sql);
  }
  dependents.refuse_if_broken("does not fit the new columns");
}

}  // namespace dalang::sqlite
