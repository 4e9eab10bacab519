#include "plugin.h"

#include <fmt/format.h>

#include <filesystem>

#include "calibration.h"
#include "catalog.h"
#include "platform.h"

namespace dalang::sqlite {
namespace {

constexpr std::string_view kPrefix = "sqlite:";

class SqliteSession final : public Session {
 public:
  SqliteSession(const std::string& name, const std::string& path, const JobEnvironment& job, EmbeddedDatabase& embedded,
                FileCache& cache)
      : connection_(name, path, job, embedded), catalog_(connection_, cache, job), platform_(connection_, job) {}

  Catalog& catalog() override { return catalog_; }
  Platform* platform() override { return &platform_; }

 private:
  Connection connection_;
  SqliteCatalog catalog_;
  SqlitePlatform platform_;
};

class SqliteInstance final : public Instance {
 public:
  SqliteInstance(std::string name, std::string path, EmbeddedDatabase& embedded)
      : name_(std::move(name)), path_(std::move(path)), embedded_(embedded) {}

  std::unique_ptr<Session> open(JobEnvironment job) override {
    return std::make_unique<SqliteSession>(name_, path_, job, embedded_, cache_);
  }

  std::string check(JobEnvironment job) override {
    Connection connection(name_, path_, job, embedded_);
    const size_t tables = SqliteCatalog(connection, cache_, job).list().size();
    return fmt::format("SQLite {}, {} table{}", sqlite3_libversion(), tables, tables == 1 ? "" : "s");
  }

  std::string address() const override {
    std::error_code error;
    const auto absolute = std::filesystem::absolute(path_, error);
    const auto canonical = std::filesystem::weakly_canonical(absolute, error);
    return (error ? absolute : canonical).string();
  }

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
  return {.name = "sqlite", .sources = {{"sqlite", {std::string(kPrefix)}, std::move(settings), attach}}};
}

}  // namespace dalang::sqlite
