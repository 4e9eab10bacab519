#include "catalog_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "dalang/text.h"
#include "data_queries.h"
#include "stored_types.h"
#include "types.h"

namespace dalang::spark {
namespace {

/// A session keeps the list of a table's files, and so would miss what others have written since. A table and a view of
/// it share that list, so only the session's first name is sure to have none.
struct OpenedTables {
  std::atomic<bool> has_any = false;
};

bool is_missing_table(const Error& error) {
  const SparkFailure* failure = failure_of(error);
  return failure != nullptr &&
         (failure->error_class == "TABLE_OR_VIEW_NOT_FOUND" || failure->error_class == "SCHEMA_NOT_FOUND");
}

void add_columns(CatalogTable& table, const RelationPtr& relation, ClusterJob& job) {
  for (const auto& [name, ddl] : job.client().schema(relation, job.environment().stop)) {
    const std::optional<Type> type = type_from_ddl(ddl);
    table.fields.push_back({name, type.value_or(TypeId::Text)});
    table.columns.push_back({to_lower(ddl), !type});
  }
}

/// DESCRIBE gives the columns, and then sections whose titles start with `#`. Only it tells CHAR from STRING.
void add_description(CatalogTable& table, const SmallRows& rows) {
  const std::map<std::string, std::string*> facts = {{"Type", &table.kind},
                                                     {"Provider", &table.provider},
                                                     {"Location", &table.location},
                                                     {"Statistics", &table.analyzed}};
  std::string section;
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string& key = rows[i].at(0);
    const std::string& value = rows[i].at(1);
    if (i < table.columns.size()) {
      table.columns[i].declared = to_lower(value);
    } else if (key.starts_with("# ") && key != "# col_name") {
      section = key;
    } else if (section == "# Partition Information" && !key.empty() && key != "# col_name") {
      table.partition_keys.insert(key);
    } else if (section == "# Detailed Table Information" && facts.contains(key)) {
      *facts.at(key) = value;
    }
  }
}

/// Without a user's password, or parameters, which may be a signature. Any other `?` is a wildcard.
std::string shown_url(const std::string& url) {
  size_t query = url.find('?');
  while (query != std::string::npos && url.find('=', query) >= url.find('/', query)) query = url.find('?', query + 1);
  std::string shown = url.substr(0, query);
  const size_t start = shown.find("://") + 3;
  const size_t at = url.rfind('@');
  if (at == std::string::npos || at < start || url.find(':', start) > at) return printable(shown);
  // Past a `?`, the `@` may end a password or be in a parameter, so neither side of it is safe to show.
  shown.replace(start, at + 1 - start, at > query ? "..." : "");
  return printable(shown);
}

}  // namespace

std::optional<size_t> CatalogColumn::length() const {
  if (!is_padded() && !declared.starts_with("varchar(")) return std::nullopt;
  return std::stoul(declared.substr(declared.find('(') + 1));
}

std::string CatalogTable::sql() const {
  return files ? files->format + "." + spark_name(files->paths.at(0)) : table_sql(database, own_name);
}

std::string table_sql(std::string_view database, std::string_view table) {
  return spark_name(database) + "." + spark_name(table);
}

std::shared_ptr<const CatalogTable> open_catalog_table(ClusterJob& job, const std::string& database,
                                                       const std::string& name) {
  const std::stop_token& stop = job.environment().stop;
  const auto table = std::make_shared<CatalogTable>();
  table->name = join({kKind, database, name}, ".");
  table->platform = kKind;
  table->database = database;
  table->own_name = name;
  try {
    if (job.remembered<OpenedTables>().has_any.exchange(true)) {
      job.client().execute({"REFRESH TABLE " + table->sql()}, {stop});
    }
    const SmallRows description = small_rows(job.client(), "DESCRIBE TABLE EXTENDED " + table->sql(), stop);
    add_columns(*table, make_relation(SparkRelation::Query{"SELECT * FROM " + table->sql()}), job);
    add_description(*table, description);
  } catch (const Error& error) {
    if (is_missing_table(error)) return nullptr;
    throw;
  }
  return table;
}

std::shared_ptr<const CatalogTable> open_cluster_path(ClusterJob& job, const std::string& url) {
  const auto table = std::make_shared<CatalogTable>();
  table->name = shown_url(url);
  table->platform = kKind;
  if (table->name != printable(url)) {
    throw SourceError(
        fmt::format("cannot read {}: Spark would show its password or parameters. Put those in the cluster's settings.",
                    table->name));
  }
  const std::string file = to_lower(url.substr(url.rfind('/')));
  for (const char* extension : {".csv", ".tsv", ".json", ".ndjson", ".txt", ".xlsx", ".arrow"}) {
    if (file.find(extension) == std::string::npos) continue;
    throw SourceError(fmt::format(
        "cannot read {}: of the cluster's files, only Parquet and ORC tell their own types. Make it a table in Spark.",
        table->name));
  }
  const char* format = file.ends_with(".orc") ? "orc" : "parquet";
  table->files = {.format = format, .paths = {url}, .options = {{"mergeSchema", "true"}}};
  try {
    add_columns(*table, make_relation(*table->files), job);
  } catch (const Error& error) {
    if (failure_of(error) == nullptr) throw;
    throw SourceError(fmt::format("cannot read {}: {}", table->name, error.what()));
  }
  return table;
}

}  // namespace dalang::spark
