#include "database_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "costs.h"
#include "dalang/sqlgen/duckdb_dialect.h"
#include "dalang/text.h"
#include "files.h"
#include "table_statistics.h"
#include "table_writer.h"

namespace dalang::duck {
namespace {

constexpr std::string_view kDefaultSchema = "main";

/// A table or view in the file.
struct Relation {
  std::string schema;
  std::string name;
  std::optional<double> rows;  ///< A view has none.
};

struct StoredTable : DuckDbTable {
  std::optional<double> rows;
};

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
std::vector<ColumnStatistics> column_statistics(const StoredTable& table, const std::vector<size_t>& fields,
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

std::vector<Relation> read_relations(Attachment::Use& use, EmbeddedConnection& connection) {
  use.read();
  std::vector<Relation> relations;
  for (const auto& row : connection.rows(
           "SELECT schema_name, table_name, estimated_size::DOUBLE FROM duckdb_tables() WHERE database_name = $1 "
           "UNION ALL SELECT schema_name, view_name, NULL FROM duckdb_views() WHERE database_name = $1 ORDER BY ALL",
           {use.attachment().alias()})) {
    const auto* rows = std::get_if<double>(&row[2]);
    relations.push_back({std::get<std::string>(row[0]), std::get<std::string>(row[1]),
                         rows != nullptr ? std::optional(*rows) : std::nullopt});
  }
  return relations;
}

class DatabaseCatalog : public Catalog {
 public:
  DatabaseCatalog(std::string name, Attachment& file, const JobEnvironment& job)
      : name_(std::move(name)), use_(file, job.stop), job_(file.database(), job) {}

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
      auto& statistics = all.emplace_back(table_statistics(use, job_));
      const auto& table = dynamic_cast<const StoredTable&>(*use.table);
      if (!table.rows) continue;
      statistics.rows = Cardinality::about(*table.rows, 1.1, 0.95);  // It still counts deleted rows.
      statistics.scan_factor = kDatabaseScanFactor;
      if (!use.compared.empty()) statistics.columns = column_statistics(table, use.compared, job_.connection());
    }
    return all;
  }

  std::unique_ptr<TableWriter> writer(const TableName& name, const std::vector<Field>& fields,
                                      WriteMode mode) override {
    const auto table = std::static_pointer_cast<const StoredTable>(find_written_table(*this, name));
    if (table && !table->rows) refuse_write(table->name, "it is a view.");
    const Relation made{name.schema.empty() ? std::string(kDefaultSchema) : name.schema, name.text};
    if (!table && !has_schema(made.schema)) {
      refuse_write(qualified(made), fmt::format("there is no schema {}.", quote_name(made.schema)));
    }
    const TableWrite write = table ? TableWrite::to_existing(*table, fields, mode)
                                   : TableWrite::to_new(qualified(made), fields, stored_type);
    const auto writes = WriteTransaction::shared<DatabaseWrites>(writes_, use_);
    return writes->writer(write, [writes, write, from = table ? table->from : quoted(made)](BatchReader& rows) {
      writes->load(from, write, rows);
    });
  }

 private:
  bool has_schema(const std::string& schema) {
    const auto rows = job_.connection().rows("SELECT schema_name FROM duckdb_schemas() WHERE database_name = $1",
                                             {use_.attachment().alias()});
    return std::ranges::any_of(
        rows, [&](const auto& row) { return equals_ignoring_case(std::get<std::string>(row[0]), schema); });
  }

  const std::vector<Relation>& relations() {
    if (!relations_) relations_ = read_relations(use_, job_.connection());
    return *relations_;
  }

  /// DuckDB ignores case itself, so a schema has at most one match. Without a schema, the default one wins.
  std::vector<Relation> matches(const TableName& name) {
    std::vector<Relation> matches;
    for (const auto& relation : relations()) {
      if (!equals_ignoring_case(relation.name, name.text)) continue;
      if (equals_ignoring_case(relation.schema, name.schema.empty() ? kDefaultSchema : name.schema)) return {relation};
      if (name.schema.empty()) matches.push_back(relation);
    }
    return matches;
  }

  std::string qualified(const Relation& relation) const { return join({name_, relation.schema, relation.name}, "."); }

  std::string quoted(const Relation& relation) const {
    return join({quote_name(use_.attachment().alias()), quote_name(relation.schema), quote_name(relation.name)}, ".");
  }

  TablePtr open(const Relation& relation) {
    auto table = std::make_shared<StoredTable>();
    table->name = qualified(relation);
    table->platform = kPlatform;
    table->from = quoted(relation);
    table->rows = relation.rows;
    try {
      table->fields = job_.connection().describe("FROM " + table->from);
    } catch (const QueryError& error) {
      throw SourceError(fmt::format("cannot read {}: {}", table->name, error.what()));
    }
    return table;
  }

  std::string name_;
  Attachment::Use use_;
  JobDatabase job_;
  std::optional<std::vector<Relation>> relations_;
  std::weak_ptr<WriteTransaction> writes_;
};

class DatabaseSource : public Instance {
 public:
  DatabaseSource(std::string name, fs::path path, EmbeddedDatabase& database)
      : name_(std::move(name)), file_(name_, std::move(path), database) {}

  std::unique_ptr<Session> open(JobEnvironment job) override {
    return make_session(std::make_unique<DatabaseCatalog>(name_, file_, job));
  }

  std::string check(JobEnvironment job) override {
    const size_t tables = DatabaseCatalog(name_, file_, job).list().size();
    return fmt::format("{} in the DuckDB file {}", count_of(tables, "table"), file_.path().string());
  }

 private:
  std::string name_;
  Attachment file_;
};

}  // namespace

std::unique_ptr<Instance> attach_database(const std::string& name, const std::string& target,
                                          EmbeddedDatabase& database) {
  const std::string path = target.substr(std::string_view(kDatabasePrefix).size());
  if (path.empty()) throw UsageError(fmt::format("the source \"{}\" needs a path: duckdb:PATH", name));
  return std::make_unique<DatabaseSource>(name, expand_home(path), database);
}

}  // namespace dalang::duck
