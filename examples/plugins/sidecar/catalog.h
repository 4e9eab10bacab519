// The tables in the file's main schema.
#pragma once

#include <dalang/sqlgen/duckdb_dialect.h>

#include "engine.h"

namespace sidecar {

struct StoredTable : dalang::DuckDbTable {
  double rows = 0;
};

class Catalog : public dalang::Catalog {
 public:
  explicit Catalog(Engine& engine) : engine_(engine) {}

  std::vector<std::vector<dalang::TablePtr>> find(const std::vector<dalang::TableName>& names) override {
    std::vector<std::vector<dalang::TablePtr>> found;
    for (const auto& wanted : names) {
      auto& matches = found.emplace_back();
      if (wanted.kind != dalang::TableName::Kind::Name || !wanted.schema.empty()) continue;
      for (const auto& [name, rows] : sizes()) {
        if (dalang::equals_ignoring_case(name, wanted.text)) matches.push_back(open(name, rows));
      }
    }
    return found;
  }

  std::vector<dalang::TableName> list() override {
    std::vector<dalang::TableName> names;
    for (const auto& [name, rows] : sizes()) names.push_back({.text = name});
    return names;
  }

  std::vector<dalang::TableStatistics> statistics(const std::vector<dalang::TableUse>& uses) override {
    std::vector<dalang::TableStatistics> all;
    for (const auto& use : uses) {
      // The figure still counts deleted rows.
      all.push_back({.rows = dalang::Cardinality::about(dynamic_cast<const StoredTable&>(*use.table).rows, 1.1, 0.95)});
    }
    return all;
  }

 private:
  /// The number of rows of each table.
  std::map<std::string, double> sizes() {
    std::map<std::string, double> tables;
    for (const auto& row : engine_.connect()->rows("SELECT table_name, estimated_size::DOUBLE FROM duckdb_tables() "
                                                   "WHERE database_name = 'file' AND schema_name = 'main'")) {
      tables[std::get<std::string>(row[0])] = std::get<double>(row[1]);
    }
    return tables;
  }

  dalang::TablePtr open(const std::string& name, double rows) {
    auto table = std::make_shared<StoredTable>();
    table->name = engine_.source() + "." + name;
    table->platform = engine_.source();
    table->from = "file.main." + dalang::quote_name(name);
    table->fields = engine_.connect()->describe("FROM " + table->from);
    table->rows = rows;
    return table;
  }

  Engine& engine_;
};

}  // namespace sidecar
