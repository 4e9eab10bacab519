#include "plugin.h"

#include <fmt/format.h>

#include "address.h"
#include "calibration.h"
#include "catalog.h"
#include "direct_settings.h"
#include "platform.h"
#include "transaction.h"

namespace dalang::postgres {
namespace {

class PostgresSession final : public Session {
 public:
  PostgresSession(Source source, KeptConnections& kept, CatalogCache& cache,
                  std::shared_ptr<PostgresTransaction> transaction)
      : source_(std::move(source)),
        transaction_(std::move(transaction)),
        pool_(source_, &kept, transaction_.get()),
        catalog_(source_, pool_, cache, targets_) {}

  Catalog& catalog() override { return catalog_; }
  Platform* platform() override { return &platform_; }

 private:
  Source source_;
  std::shared_ptr<PostgresTransaction> transaction_;
  Pool pool_;
  WriteTargets targets_{pool_};
  PostgresCatalog catalog_;
  PostgresPlatform platform_{source_, pool_, catalog_.statistics_reader(), targets_};
};

class PostgresInstance final : public Instance {
 public:
  PostgresInstance(std::string name, std::string url) : name_(std::move(name)), url_(std::move(url)) {}

  std::unique_ptr<Session> open(JobEnvironment job) override {
    auto transaction = std::static_pointer_cast<PostgresTransaction>(job.transaction);
    return std::make_unique<PostgresSession>(source_for(std::move(job)), *kept_, cache_, std::move(transaction));
  }

  std::shared_ptr<Transaction> begin(const JobEnvironment& job) override {
    return std::make_shared<PostgresTransaction>(source_for(job), kept_);
  }

  std::string check(JobEnvironment job) override {
    const Source source = source_for(std::move(job));
    Pool pool(source);
    const Server& server = pool.server();
    return fmt::format("PostgreSQL {}.{}, {}, {}", server.version / 10'000, server.version % 10'000, server.summary,
                       server.allows_temp_tables ? "with temporary tables" : "without temporary tables");
  }

  std::string address() const override { return address_of(url_); }

  std::optional<Calibration> calibrate(const JobEnvironment& job, std::chrono::milliseconds time) override {
    return postgres::calibrate(source_for(job), time);
  }

 private:
  Source source_for(JobEnvironment job) const {
    const Configuration own = job.settings.source(name_);
    return {.name = name_,
            .url = url_,
            .stop = std::move(job.stop),
            .avoided = std::move(job.avoided),
            .filters_only = own.text("pushdown") == "filters",
            .temp_tables = own.flag("temp_tables"),
            .max_connections = static_cast<size_t>(own.count("max_connections")),
            .idle_connections = static_cast<size_t>(own.count("idle_connections")),
            .connect_timeout = own.duration("connect_timeout"),
            .statement_timeout = own.duration("statement_timeout"),
            .lock_timeout = own.duration("lock_timeout"),
            .numeric_scale = static_cast<int>(own.count("numeric_scale")),
            .numeric_as = own.text("numeric_as"),
            .column_types = own.text("column_types"),
            .parallel_read_size = own.bytes("parallel_read_size"),
            .is_read_only = own.flag("read_only"),
            .direct = direct_access(name_, job.settings),
            .threads = static_cast<size_t>(job.settings.count("threads")),
            .batch_rows = static_cast<size_t>(job.settings.count("executor.batch_rows")),
            .in_utc = job.settings.text("time_zone") == "UTC"};
  }

  std::string name_;
  std::string url_;
  std::shared_ptr<KeptConnections> kept_ = std::make_shared<KeptConnections>();
  CatalogCache cache_;
};

std::vector<SettingSpec> source_settings() {
  using Kind = SettingSpec::Kind;
  auto settings = database_settings();
  settings.push_back({"idle_connections", Kind::Count, "2", "The most connections that stay open between jobs."});
  settings.push_back({"connect_timeout", Kind::Duration, "10s", "How long to wait for a connection; 0 is no limit."});
  settings.push_back({.key = "numeric_scale",
                      .kind = Kind::Count,
                      .default_value = "10",
                      .help = "The decimal places of a numeric column that declares none.",
                      .max = Type::kMaxDecimalWidth});
  settings.push_back({.key = "numeric_as",
                      .kind = Kind::Choice,
                      .default_value = "decimal",
                      .help = "How to read a numeric column that declares no precision, or one of over 38 digits.",
                      .choices = {"decimal", "double", "varchar"}});
  settings.push_back({"column_types", Kind::Text, "", "Other types for columns: [SCHEMA.]TABLE.COLUMN TYPE, ..."});
  settings.push_back(
      {"parallel_read_size", Kind::Bytes, "32MB", "The size from which a table is read over several connections."});
  for (auto& setting : direct_settings()) settings.push_back(std::move(setting));
  return settings;
}

}  // namespace

Plugin plugin() {
  const auto attach = [](const std::string& name, const std::string& url, EmbeddedDatabase&) {
    return std::make_unique<PostgresInstance>(name, url);
  };
  return {.name = kKind, .sources = {{kKind, {"postgresql://", "postgres://"}, source_settings(), attach}}};
}

}  // namespace dalang::postgres
