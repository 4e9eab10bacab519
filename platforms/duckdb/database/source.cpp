#include "source.h"

#include <fmt/format.h>

#include "../files.h"
#include "catalog.h"
#include "transaction_platform.h"

namespace dalang::duck {
namespace {

class DatabaseSource : public Instance {
 public:
  explicit DatabaseSource(DatabaseFile file) : file_(std::move(file)) {}

  std::unique_ptr<Session> open(JobEnvironment job) override {
    auto* transaction = static_cast<DatabaseTransaction*>(job.transaction.get());
    if (transaction == nullptr) return make_session(make_database_catalog(file_, job));
    transaction->serve(job);
    return make_session(make_database_catalog(file_, job), make_transaction_platform(*transaction, job));
  }

  std::shared_ptr<Transaction> begin(const JobEnvironment& /*job*/) override {
    return std::make_shared<DatabaseTransaction>(file_);
  }

  std::string check(JobEnvironment job) override {
    const size_t tables = make_database_catalog(file_, job)->list().size();
    return fmt::format("{} in the DuckDB file {}", count_of(tables, "table"), file_.path.string());
  }

  std::string address() const override { return resolved_path(file_.path).string(); }

 private:
  DatabaseFile file_;
};

}  // namespace

std::vector<SettingSpec> database_file_settings() {
  std::vector<SettingSpec> settings = database_settings();
  std::erase_if(settings, [](const SettingSpec& setting) { return setting.key != "lock_timeout"; });
  return settings;
}

std::unique_ptr<Instance> attach_database(const std::string& name, const std::string& target,
                                          EmbeddedDatabase& database) {
  const std::string path = target.substr(std::string_view(kDatabasePrefix).size());
  if (path.empty()) throw UsageError(fmt::format("the source \"{}\" needs a path: duckdb:PATH", name));
  return std::make_unique<DatabaseSource>(DatabaseFile{name, expand_home(path), database});
}

}  // namespace dalang::duck
