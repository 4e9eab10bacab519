#include "plugin.h"

#include <fmt/format.h>

#include "calibration.h"
#include "catalog.h"
#include "dalang/platform/writes.h"
#include "platform.h"

namespace dalang::sqlite {
namespace {

constexpr std::string_view kPrefix = "sqlite:";

struct SqliteTransaction final : Transaction {
  explicit SqliteTransaction(std::shared_ptr<Connection> connection) : connection(std::move(connection)) {}

  void serve_dry_run() override { connection->serve_dry_run(); }
  void verify(const std::stop_token& stop) override { connection->verify(stop); }
  void commit() override { connection->commit(); }

  std::shared_ptr<Connection> connection;  ///< Closing it undoes what is not committed.
};

class SqliteSession final : public Session {
 public:
  SqliteSession(std::shared_ptr<Connection> connection, const JobEnvironment& job, FileCache& cache)
      : connection_(std::move(connection)), catalog_(*connection_, cache, job), platform_(*connection_, job) {}

  Catalog& catalog() override { return catalog_; }
  Platform* platform() override { return &platform_; }

 private:
  std::shared_ptr<Connection> connection_;
  SqliteCatalog catalog_;
  SqlitePlatform platform_;
};

class SqliteInstance final : public Instance {
 public:
  SqliteInstance(std::string name, std::string path, EmbeddedDatabase& embedded)
      : name_(std::move(name)), path_(std::move(path)), embedded_(embedded) {}

  std::unique_ptr<Session> open(JobEnvironment job) override {
    if (!job.transaction) {
      return std::make_unique<SqliteSession>(std::make_shared<Connection>(name_, path_, job, embedded_), job, cache_);
    }
    const auto& connection = static_cast<SqliteTransaction&>(*job.transaction).connection;
    connection->serve(job);
    return std::make_unique<SqliteSession>(connection, job, cache_);
  }

  std::shared_ptr<Transaction> begin(const JobEnvironment& job) override {
    return std::make_shared<SqliteTransaction>(
        std::make_shared<Connection>(name_, path_, job, embedded_, Connection::Access::Write));
  }

  std::string check(JobEnvironment job) override {
    Connection connection(name_, path_, job, embedded_);
    const size_t tables = SqliteCatalog(connection, cache_, job).list().size();
    return fmt::format("SQLite {}, {} table{}", sqlite3_libversion(), tables, tables == 1 ? "" : "s");
  }

  std::string address() const override { return resolved_path(path_).string(); }

  std::optional<Calibration> calibrate(const JobEnvironment& job, std::chrono::milliseconds time) override {
    return sqlite::calibrate(job, time);
  }

 private:
  std::string name_;
  std::string path_;
  EmbeddedDatabase& embedded_;
  FileCache cache_;
};

std::unique_ptr<Instance> attach(const std::string& name, const std::string& target, EmbeddedDatabase& embedded) {
  const std::string path = target.substr(target.starts_with(kPrefix) ? kPrefix.size() : 0);
  if (path.empty()) throw UsageError(fmt::format("source {} names no file. Attach it as {}=sqlite:PATH.", name, name));
  return std::make_unique<SqliteInstance>(name, path, embedded);
}

}  // namespace

Plugin plugin() {
  std::vector<SettingSpec> settings = database_settings();
  settings.push_back({"column_types", SettingSpec::Kind::Text, "", "Other types for columns: TABLE.COLUMN TYPE, ..."});
  settings.push_back({"foreign_keys", SettingSpec::Kind::Flag, "true", "Whether writes obey the foreign keys"});
  return {.name = "sqlite", .sources = {{"sqlite", {std::string(kPrefix)}, std::move(settings), attach}}};
}

}  // namespace dalang::sqlite
