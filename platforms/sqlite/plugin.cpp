#include "plugin.h"

#include <fmt/format.h>

#include "catalog.h"
#include "platform.h"

namespace dalang::sqlite {
namespace {

constexpr std::string_view kPrefix = "sqlite:";

class SqliteSession final : public Session {
 public:
  SqliteSession(const std::string& name, const std::string& path, const JobEnvironment& job)
      : connection_(name, path, job), catalog_(connection_), platform_(connection_, job) {}

  Catalog& catalog() override { return catalog_; }
  Platform* platform() override { return &platform_; }

 private:
  Connection connection_;
  SqliteCatalog catalog_;
  SqlitePlatform platform_;
};

class SqliteInstance final : public Instance {
 public:
  SqliteInstance(std::string name, std::string path) : name_(std::move(name)), path_(std::move(path)) {}

  std::unique_ptr<Session> open(JobEnvironment job) override {
    return std::make_unique<SqliteSession>(name_, path_, job);
  }

  std::string check(JobEnvironment job) override {
    Connection connection(name_, path_, job);
    const size_t tables = SqliteCatalog(connection).list().size();
    return fmt::format("SQLite {}, {} table{}", sqlite3_libversion(), tables, tables == 1 ? "" : "s");
  }

 private:
  std::string name_;
  std::string path_;
};

std::unique_ptr<Instance> attach(const std::string& name, const std::string& target, EmbeddedDatabase& /*embedded*/) {
  const std::string path = target.substr(target.starts_with(kPrefix) ? kPrefix.size() : 0);
  if (path.empty()) throw UsageError(fmt::format("source {} names no file. Attach it as {}=sqlite:PATH.", name, name));
  return std::make_unique<SqliteInstance>(name, path);
}

}  // namespace

Plugin plugin() {
  return {.name = "sqlite", .sources = {{"sqlite", {std::string(kPrefix)}, database_settings(), attach}}};
}

}  // namespace dalang::sqlite
