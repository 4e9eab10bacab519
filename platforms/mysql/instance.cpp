// The entry of the module libdalang_mysql.so.
#include <fmt/format.h>

#include "calibration.h"
#include "catalog.h"
#include "dalang/platform/plugin.h"
#include "dalang/text.h"
#include "errors.h"
#include "platform.h"

namespace dalang::mysql {
namespace {

class MysqlSession final : public Session {
 public:
  MysqlSession(Source source, std::shared_ptr<MysqlTransaction> transaction)
      : source_(std::move(source)), transaction_(std::move(transaction)) {}

  Catalog& catalog() override { return catalog_; }
  Platform* platform() override { return &platform_; }

 private:
  Source source_;
  std::shared_ptr<MysqlTransaction> transaction_;
  Link own_link_{source_, Link::Use::Reads};
  Link& link_ = transaction_ ? transaction_->link() : own_link_;
  MysqlCatalog catalog_{source_, link_, transaction_.get()};
  MysqlPlatform platform_{source_, link_};
};

bool allows_temp_tables(Connection& connection, const Source& source) {
  try {
    if (source.temp_tables) connection.query("CREATE TEMPORARY TABLE dalang_check (c INT)", source.stop);
    return source.temp_tables;
  } catch (const StatementError&) {
    return false;
  }
}

class MysqlInstance final : public Instance {
 public:
  MysqlInstance(const std::string& name, const std::string& target) : name_(name), url_(parse_url(name, target)) {}

  std::unique_ptr<Session> open(JobEnvironment job) override {
    return std::make_unique<MysqlSession>(source_for(job), std::static_pointer_cast<MysqlTransaction>(job.transaction));
  }

  std::shared_ptr<Transaction> begin(const JobEnvironment& job) override {
    return std::make_shared<MysqlTransaction>(source_for(job));
  }

  std::string check(JobEnvironment job) override {
    const Source source = source_for(job);
    Link link(source, Link::Use::Reads);
    const size_t tables = MysqlCatalog(source, link, nullptr).list().size();
    Connection& connection = link.connection(source.stop);
    const Server& server = connection.server();
    return printable(fmt::format("{} {}, database {} as {}, {} table{}, {} TLS, {} temporary tables",
                                 server.is_mariadb ? "MariaDB" : "MySQL", server.version, url_.database, server.user,
                                 tables, tables == 1 ? "" : "s", server.is_encrypted ? "with" : "without",
                                 allows_temp_tables(connection, source) ? "with" : "without"));
  }

  std::string address() const override { return url_.address(); }

  std::optional<Calibration> calibrate(const JobEnvironment& job, std::chrono::milliseconds time) override {
    return mysql::calibrate(source_for(job), time);
  }

 private:
  Source source_for(const JobEnvironment& job) const {
    const Configuration own = job.settings.source(name_);
    return {.name = name_,
            .url = url_,
            .stop = job.stop,
            .avoided = job.avoided,
            .storage = job.storage,
            .filters_only = own.text("pushdown") == "filters",
            .temp_tables = own.flag("temp_tables"),
            .zero_dates_are_null = own.text("zero_dates") == "null",
            .column_types = parse_column_overrides(name_, own.text("column_types")),
            .connect_timeout = own.duration("connect_timeout"),
            .statement_timeout = own.duration("statement_timeout"),
            .lock_timeout = own.duration("lock_timeout"),
            .max_connections = static_cast<size_t>(own.count("max_connections")),
            .batch_rows = static_cast<size_t>(job.settings.count("executor.batch_rows")),
            .in_utc = equals_ignoring_case(job.settings.text("time_zone"), "UTC")};
  }

  std::string name_;
  ServerUrl url_;
};

}  // namespace
}  // namespace dalang::mysql

extern "C" [[gnu::visibility("default")]] dalang::Instance* dalang_mysql_attach(const std::string& name,
                                                                                const std::string& target) {
  return new dalang::mysql::MysqlInstance(name, target);
}
