#pragma once

#include <map>

#include "connection.h"
#include "dalang/platform/platform.h"
#include "dalang/sqlgen/writer.h"
#include "dialect.h"

namespace dalang::mysql {

class StatementError;

class MysqlPlatform final : public Platform {
 public:
  MysqlPlatform(const Source& source, Link& link) : source_(source), link_(link), dialect_(source) {}

  std::string name() const override { return source_.name; }
  std::string kind() const override { return kKind; }

  std::optional<std::string> refusal(const Node& node) override;
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override;
  Rates rates() override;
  std::vector<Conversion> conversions() override;
  std::string describe(const Fragment& fragment) override;

  /// A second connection would share neither the snapshot nor the temporary tables.
  size_t begin(const std::vector<const Fragment*>& /*fragments*/) override { return 1; }
  void end() override;
  void run(const Fragment& fragment, StageIo& io) override;
  bool may_decline(const Fragment& fragment) override;

 private:
  WrittenQuery write(const Fragment& fragment, size_t number) const;
  void upload(const Fragment& fragment, size_t number, StageIo& io);
  [[noreturn]] void decline(const Fragment& fragment, const StatementError& error) const;

  const Source& source_;
  Link& link_;
  MysqlDialect dialect_;
  /// Tells apart the temporary tables of fragments whose inputs last from run to run.
  std::map<const Fragment*, size_t> numbers_;
  std::set<std::string> filled_;
};

}  // namespace dalang::mysql
