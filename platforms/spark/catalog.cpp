#include "catalog.h"

#include <fmt/format.h>

#include <algorithm>

#include "catalog_table.h"
#include "dalang/platform/table_write.h"
#include "dalang/text.h"
#include "data_queries.h"
#include "types.h"
#include "write_table.h"

namespace dalang::spark {
namespace {

/// The name itself if it is among them, and else all that differ from it only in case.
std::vector<std::string> matching(std::vector<std::string> names, const std::string& name) {
  if (std::ranges::count(names, name) > 0) return {name};
  std::erase_if(names, [&](const std::string& each) { return !equals_ignoring_case(each, name); });
  return names;
}

class SparkCatalog final : public Catalog {
 public:
  explicit SparkCatalog(ClusterJob& job) : job_(job) {}

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override {
    std::vector<std::vector<TablePtr>> found;
    for (const TableName& name : names) {
      const auto key = std::tuple(name.kind, name.schema, name.text);
      if (!found_.contains(key)) found_.emplace(key, look_up(name));
      found.push_back(found_.at(key));
    }
    return found;
  }

  std::vector<TableName> list() override {
    std::vector<TableName> names;
    for (const std::string& database : databases()) {
      for (std::string& table : tables_in(database)) names.push_back({.schema = database, .text = std::move(table)});
    }
    return names;
  }

  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override {
    std::vector<TableStatistics> all;
    for (const TableUse& use : uses) all.push_back(catalog_statistics(job_, use));
    return all;
  }

  TablePtr with_row_identity(const TablePtr& table) override { refuse_row_changes(table->name); }

  std::shared_ptr<Writer> open_writer(const WriteRequest& request) override {
    if (request.existing)
      return open_table_writer(job_, request, dynamic_cast<const CatalogTable&>(*request.existing).database);
    const std::string& wanted = database_of(request.name);
    const std::vector<std::string> found = matching(databases(), wanted);
    if (found.size() == 1) return open_table_writer(job_, request, found[0]);
    refuse_write(join({kKind, wanted, request.name.text}, "."),
                 fmt::format("Spark has no database {}.{}", quote_name(wanted), did_you_mean(wanted, databases())));
  }

 private:
  std::vector<TablePtr> look_up(const TableName& name) {
    if (name.kind == TableName::Kind::Call || !is_utf8(name.schema) || !is_utf8(name.text)) return {};
    if (name.kind == TableName::Kind::Path) {
      if (name.text.find("://") == std::string::npos) return {};
      return {open_cluster_path(job_, name.text)};
    }
    if (auto table = open_catalog_table(job_, database_of(name), name.text)) return {std::move(table)};
    std::vector<TablePtr> tables;
    for (const std::string& database : matching(databases(), database_of(name))) {
      for (const std::string& spelling : matching(tables_in(database), name.text)) {
        if (auto table = open_catalog_table(job_, database, spelling)) tables.push_back(std::move(table));
      }
    }
    return tables;
  }

  SmallRows ask(std::string statement) {
    return small_rows(job_.client(), std::move(statement), job_.environment().stop);
  }

  const std::string& database_of(const TableName& name) {
    if (!name.schema.empty()) return name.schema;
    if (current_.empty()) current_ = ask("SELECT current_database()").at(0).at(0);
    return current_;
  }

  const std::vector<std::string>& databases() {
    if (!databases_.empty()) return databases_;
    for (const auto& row : ask("SHOW DATABASES")) {
      // Spark quotes those that are no plain names.
      const std::string& name = row.at(0);
      databases_.push_back(name.starts_with('`') ? replace_all(name.substr(1, name.size() - 2), "``", "`") : name);
    }
    return databases_;
  }

  std::vector<std::string> tables_in(const std::string& database) {
    std::vector<std::string> names;
    for (const auto& row : ask("SHOW TABLES IN " + spark_name(database))) {
      // The session's temporary views are in no database.
      if (!row.at(0).empty()) names.push_back(row.at(1));
    }
    return names;
  }

  ClusterJob& job_;
  std::string current_;
  std::vector<std::string> databases_;
  std::map<std::tuple<TableName::Kind, std::string, std::string>, std::vector<TablePtr>> found_;
};

}  // namespace

std::unique_ptr<Catalog> make_catalog(ClusterJob& job) { return std::make_unique<SparkCatalog>(job); }

}  // namespace dalang::spark
