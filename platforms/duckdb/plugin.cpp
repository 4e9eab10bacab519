#include "plugin.h"

#include "calibration.h"
#include "database/source.h"
#include "duckdb_platform.h"
#include "file_source.h"
#include "file_table.h"
#include "path_catalog.h"
#include "recursion.h"

namespace dalang::duck {
namespace {

class Engine : public Instance {
 public:
  explicit Engine(EmbeddedDatabase& database) : database_(database) {}

  std::unique_ptr<Session> open(JobEnvironment job) override {
    return make_session(make_path_catalog(database_, cache_, job), make_platform(database_, job));
  }

  std::string check(JobEnvironment job) override {
    const auto rows = JobDatabase(database_, job).connection().rows("SELECT version()");
    return "DuckDB " + std::get<std::string>(rows[0][0]) + ", in this process";
  }

  std::optional<Calibration> calibrate(const JobEnvironment& job, std::chrono::milliseconds time) override {
    return duck::calibrate(database_, job, time);
  }

 private:
  EmbeddedDatabase& database_;
  TableCache cache_;
};

}  // namespace

Plugin plugin() {
  const auto make_engine = [](EmbeddedDatabase& database) { return std::make_unique<Engine>(database); };
  return {.name = kPlatform,
          .sources = {{"files", {}, file_source_settings(), attach_files},
                      {"duckdb", {kDatabasePrefix}, database_file_settings(), attach_database}},
          .engines = {{kPlatform, make_engine}},
          .mappings = {recursion_mapping()},
          .settings = {
              {kTypedHeaders, SettingSpec::Kind::Flag, "true", "Whether id:int in a CSV header is a name and a type"}}};
}

}  // namespace dalang::duck
