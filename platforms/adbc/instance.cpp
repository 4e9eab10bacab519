// The entry of the module libdalang_adbc.so.
#include <fmt/format.h>

#include "catalog.h"
#include "dalang/platform/plugin.h"
#include "dalang/platform/writes.h"
#include "dalang/text.h"
#include "platform.h"

namespace dalang::adbc {
namespace {

struct AdbcTransaction final : Transaction {
  AdbcTransaction() { link.is_writing = true; }
  /// What a driver does with an open transaction when its connection is released is up to it.
  ~AdbcTransaction() override {
    if (link.made && link.made->has_transaction()) AdbcConnectionRollback(link.made->handle(), nullptr);
  }

  void commit() override {
    if (!link.made || !link.made->has_transaction()) return;
    link.made->call([&](AdbcError* error) { return AdbcConnectionCommit(link.made->handle(), error); });
  }

  Link link;
};

class AdbcSession final : public Session {
 public:
  AdbcSession(Source source, std::shared_ptr<AdbcTransaction> transaction)
      : source_(std::move(source)), transaction_(std::move(transaction)) {}

  Catalog& catalog() override { return catalog_; }
  Platform* platform() override { return &platform_; }

 private:
  Source source_;
  std::shared_ptr<AdbcTransaction> transaction_;
  Link own_link_;
  Link& link_ = transaction_ ? transaction_->link : own_link_;
  AdbcCatalog catalog_{source_, link_};
  AdbcPlatform platform_{source_, link_};
};

class AdbcInstance final : public Instance {
 public:
  AdbcInstance(std::string name, std::string target) : name_(std::move(name)), target_(std::move(target)) {
    split_target(name_, target_);
  }

  std::unique_ptr<Session> open(JobEnvironment job) override {
    return std::make_unique<AdbcSession>(source_for(job), std::static_pointer_cast<AdbcTransaction>(job.transaction));
  }

  std::shared_ptr<Transaction> begin(const JobEnvironment& /*job*/) override {
    return std::make_shared<AdbcTransaction>();
  }

  std::string check(JobEnvironment job) override {
    const Source source = source_for(job);
    Link link;
    const size_t tables = AdbcCatalog(source, link).list().size();
    return printable(fmt::format("ADBC driver {}, {} table{}, {} transactions", source.driver, tables,
                                 tables == 1 ? "" : "s", link.made->has_transaction() ? "with" : "without"));
  }

 private:
  Source source_for(const JobEnvironment& job) const {
    Source source(name_, target_, job.settings);
    source.stop = job.stop;
    source.storage = job.storage;
    return source;
  }

  std::string name_;
  std::string target_;
};

}  // namespace
}  // namespace dalang::adbc

extern "C" [[gnu::visibility("default")]] dalang::Instance* dalang_adbc_attach(const std::string& name,
                                                                               const std::string& target) {
  return new dalang::adbc::AdbcInstance(name, target);
}
