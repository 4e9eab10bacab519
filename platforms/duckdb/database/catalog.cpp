#include "catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "../costs.h"
#include "../session.h"
#include "../table_statistics.h"
#include "dalang/text.h"
#include "writer.h"

namespace dalang::duck {
namespace {

constexpr const char* kIdentity = "dalang row 1";
constexpr double kGuessedViewRows = 1000;
constexpr double kGuessedValueBytes = 8;

/// What follows `label` in the text of DuckDB's stats(): "[Min: 1, Max: 9][Has Null: false, ...][Approx Unique: 9]".
std::string figure(const std::string& text, std::string_view label) {
  const size_t found = text.rfind(label);
  if (found == std::string::npos) return "";
  const size_t start = found + label.size();
  return text.substr(start, text.find_first_of(",]", start) - start);
}

std::optional<double> parse_number(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return !text.empty() && *end == '\0' && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::optional<double> position(const std::string& text, const Type& type) {
  if (type.is_number()) return parse_number(text);
  if (type.id() == TypeId::Date) return parse_date(text);
  if (type.id() == TypeId::Timestamp || type.id() == TypeId::TimestampTz) return parse_timestamp(text);
  return {};
}

/// stats() is folded from the catalog while the query is planned, so this reads no column.
std::vector<ColumnStatistics> column_statistics(const DatabaseTable& table, const std::vector<size_t>& fields,
                                                EmbeddedConnection& connection) {
  std::vector<std::string> calls;
  for (size_t field : fields) calls.push_back("stats(" + quote_name(table.fields[field].name) + ")");
  std::vector<ColumnStatistics> columns(table.fields.size());
  for (const auto& row : connection.rows(fmt::format("SELECT {} FROM {} LIMIT 1", join(calls, ", "), table.from))) {
    for (size_t i = 0; i < fields.size(); ++i) {
      const auto* text = std::get_if<std::string>(&row[i]);
      const Type& type = table.fields[fields[i]].type;
      if (text == nullptr || type.is_nested()) continue;
      ColumnStatistics& column = columns[fields[i]];
      column.min = position(figure(*text, "[Min: "), type);
      column.max = position(figure(*text, " Max: "), type);
      if (const auto distinct = parse_number(figure(*text, "[Approx Unique: ")); distinct > 0)
        column.distinct = distinct;
      if (figure(*text, "[Has Null: ") == "false") column.null_fraction = 0;
    }
  }
  return columns;
}

void require_stored(const DatabaseTable& table) {
  if (!table.relation.rows) refuse_write(table.name, "it is a view.");
}

class DatabaseCatalog : public Catalog {
 public:
  DatabaseCatalog(const DatabaseFile& file, const JobEnvironment& job)
      : file_(file),
        wait_(file.lock_wait(job)),
        transaction_(std::static_pointer_cast<DatabaseTransaction>(job.transaction)),
        job_(file.database, job) {}

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override {
    std::vector<std::vector<TablePtr>> found;
    for (const auto& name : names) {
      auto& tables = found.emplace_back();
      if (name.kind != TableName::Kind::Name) continue;
      for (const auto& relation : matches(name)) tables.push_back(open(relation));
    }
    return found;
  }

  std::vector<TableName> list() override {
    std::vector<TableName> names;
    for (const auto& relation : relations()) names.push_back({.schema = relation.schema, .text = relation.name});
    return names;
  }

  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override {
    std::vector<TableStatistics> all;
    for (const auto& use : uses) {
      const auto& table = dynamic_cast<const DatabaseTable&>(*use.table);
      all.push_back(table.relation.rows ? stored_statistics(table, use) : view_statistics(use));
    }
    return all;
  }

  TablePtr with_row_identity(const TablePtr& table) override {
    auto identified = std::make_shared<DatabaseTable>(static_cast<const DatabaseTable&>(*table));
    require_stored(*identified);
    identified->from = scanned_sql(identified->relation, identified->fields, kIdentity);
    identified->fields.push_back({kIdentity, TypeId::Int64, false});
    return identified;
  }

  std::shared_ptr<Writer> open_writer(const WriteRequest& request) override {
    if (const auto* table = static_cast<const DatabaseTable*>(request.existing.get())) {
      require_stored(*table);
      return std::make_shared<DatabaseWriter>(*transaction_, request, table->relation);
    }
    const TableName& name = request.name;
    const DatabaseRelation made{alias(), name.schema.empty() ? std::string(kDefaultSchema) : name.schema, name.text};
    if (!has_schema(made.schema)) {
      refuse_write(qualified(made), fmt::format("there is no schema {}.", quote_name(made.schema)));
    }
    return std::make_shared<DatabaseWriter>(*transaction_, request, made);
  }

 private:
  const std::string& alias() {
    if (transaction_) return transaction_->alias();
    if (!attachment_) attachment_.emplace(file_, Attachment::Access::Read, wait_);
    return attachment_->alias();
  }

  bool has_written() const { return transaction_ && transaction_->has_written(); }

  /// Calls `ask` with a connection that sees what the job is to see. That is the transaction's only if it must be:
  /// listing tables there holds on to all attached files, and keeps the others from their checkpoints.
  template <class Ask>
  auto asking(const Ask& ask) {
    return has_written() ? ask(*transaction_->connection()) : ask(job_.connection());
  }

  std::vector<std::vector<Value>> rows(const std::string& sql, const std::vector<std::string>& parameters = {}) {
    return asking([&](EmbeddedConnection& connection) { return connection.rows(sql, parameters); });
  }

  bool has_schema(const std::string& schema) {
    const auto schemas = rows("SELECT schema_name FROM duckdb_schemas() WHERE database_name = $1", {alias()});
    return std::ranges::any_of(
        schemas, [&](const auto& row) { return equals_ignoring_case(std::get<std::string>(row[0]), schema); });
  }

  const std::vector<DatabaseRelation>& relations() {
    if (relations_) return *relations_;
    std::vector<DatabaseRelation> relations;
    for (const auto& row :
         rows("SELECT schema_name, table_name, estimated_size::DOUBLE, sql FROM duckdb_tables() WHERE database_name = "
              "$1 "
              "UNION ALL SELECT schema_name, view_name, NULL, sql FROM duckdb_views() WHERE database_name = $1 "
              "ORDER BY ALL",
              {alias()})) {
      const auto* size = std::get_if<double>(&row[2]);
      const auto* sql = std::get_if<std::string>(&row[3]);
      relations.push_back({alias(), std::get<std::string>(row[0]), std::get<std::string>(row[1]),
                           size != nullptr ? std::optional(*size) : std::nullopt, sql != nullptr ? *sql : ""});
    }
    return relations_.emplace(std::move(relations));
  }

  /// DuckDB ignores case itself, so a schema has at most one match. Without a schema, the default one wins.
  std::vector<DatabaseRelation> matches(const TableName& name) {
    std::vector<DatabaseRelation> matches;
    for (const auto& relation : relations()) {
      if (!equals_ignoring_case(relation.name, name.text)) continue;
      if (equals_ignoring_case(relation.schema, name.schema.empty() ? kDefaultSchema : name.schema)) return {relation};
      if (name.schema.empty()) matches.push_back(relation);
    }
    return matches;
  }

  std::string qualified(const DatabaseRelation& relation) const {
    return join({file_.source, relation.schema, relation.name}, ".");
  }

  TablePtr open(const DatabaseRelation& relation) {
    auto table = std::make_shared<DatabaseTable>();
    table->name = qualified(relation);
    table->platform = transaction_ ? file_.source : kPlatform;
    table->relation = relation;
    try {
      table->fields =
          asking([&](EmbeddedConnection& connection) { return connection.describe("FROM " + relation.quoted()); });
    } catch (const QueryError& error) {
      throw SourceError(fmt::format("cannot read {}: {}", table->name, error.what()));
    }
    table->from = scanned_sql(relation, table->fields);
    if (transaction_ && relation.rows) {
      table->indexes = asking([&](EmbeddedConnection& connection) { return unique_keys(*table, connection); });
      table->generated = generated_columns(relation.sql);
    }
    return table;
  }

  TableStatistics stored_statistics(const DatabaseTable& table, const TableUse& use) {
    // The catalog's figure still counts deleted rows, and none that a transaction has added.
    const double size = has_written() ? std::get<double>(rows("SELECT count(*)::DOUBLE FROM " + table.from).at(0).at(0))
                                      : *table.relation.rows;
    TableStatistics statistics{.rows = Cardinality::about(size, 1.1, 0.95),
                               .bytes = size * static_cast<double>(table.fields.size()) * kGuessedValueBytes,
                               .scan_factor = kDatabaseScanFactor};
    if (use.compared.empty()) return statistics;
    statistics.columns =
        asking([&](EmbeddedConnection& connection) { return column_statistics(table, use.compared, connection); });
    return statistics;
  }

  TableStatistics view_statistics(const TableUse& use) {
    try {
      return table_statistics(use, job_);
    } catch (const QueryError&) {
      if (!transaction_) throw;  // Otherwise the view may read what only the transaction sees.
      return {.rows = Cardinality::about(kGuessedViewRows, 1000, 0.5)};
    }
  }

  const DatabaseFile& file_;
  LockWait wait_;
  std::shared_ptr<DatabaseTransaction> transaction_;
  std::optional<Attachment> attachment_;  ///< Without a transaction.
  JobDatabase job_;
  std::optional<std::vector<DatabaseRelation>> relations_;
};

}  // namespace

std::unique_ptr<Catalog> make_database_catalog(const DatabaseFile& file, const JobEnvironment& job) {
  return std::make_unique<DatabaseCatalog>(file, job);
}

}  // namespace dalang::duck
