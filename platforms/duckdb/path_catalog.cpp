#include "path_catalog.h"

#include "dalang/text.h"
#include "file_probe.h"
#include "table_statistics.h"

namespace dalang::duck {
namespace {

/// Any text in quotes may be a path.
void refuse_pipes(std::string_view call) {
  for (size_t start = call.find('\''); start != std::string_view::npos;) {
    size_t end = call.find('\'', start + 1);
    while (end != std::string_view::npos && call.substr(end).starts_with("''")) end = call.find('\'', end + 2);
    if (end == std::string_view::npos) return;
    refuse_pipe(expand_home(replace_all(call.substr(start + 1, end - start - 1), "''", "'")));
    start = call.find('\'', end + 1);
  }
}

class PathCatalog : public Catalog {
 public:
  PathCatalog(EmbeddedDatabase& database, TableCache& cache, const JobEnvironment& job)
      : cache_(cache), job_(database, job), csv_{.typed_headers = job.settings.flag(kTypedHeaders)} {}

  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override {
    std::vector<std::vector<TablePtr>> found;
    for (const auto& name : names) {
      auto& tables = found.emplace_back();
      if (name.kind == TableName::Kind::Path) {
        tables.push_back(cache_.open(name.text, expand_home(name.text), csv_, job_));
      }
      if (name.kind == TableName::Kind::Call) tables.push_back(open_call(name.text));
    }
    return found;
  }

  std::vector<TableName> list() override { return {}; }

  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override {
    return table_statistics(uses, job_);
  }

  std::vector<std::optional<Cardinality>> probe(const std::vector<FilterProbe>& probes) override {
    return probe_files(probes, job_);
  }

 private:
  TablePtr open_call(const std::string& call) {
    refuse_pipes(call);
    // Which files a call reads is not known here.
    if (to_lower(call).find("parquet") != std::string::npos) stop_caching_footers(job_.connection());
    auto table = std::make_shared<DuckDbTable>();
    table->name = call;
    table->platform = kPlatform;
    table->from = call;
    table->fields = job_.connection().describe("FROM " + call);
    return table;
  }

  TableCache& cache_;
  JobDatabase job_;
  CsvOptions csv_;
};

}  // namespace

std::unique_ptr<Catalog> make_path_catalog(EmbeddedDatabase& database, TableCache& cache, const JobEnvironment& job) {
  return std::make_unique<PathCatalog>(database, cache, job);
}

}  // namespace dalang::duck
