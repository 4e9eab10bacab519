#pragma once

#include "connection.h"
#include "dalang/platform/platform.h"
#include "dalang/sqlgen/writer.h"
#include "dialect.h"

namespace dalang::adbc {

class AdbcPlatform final : public Platform {
 public:
  AdbcPlatform(const Source& source, Link& link) : source_(source), link_(link), dialect_(source) {}

  std::string name() const override { return source_.name; }
  std::string kind() const override { return kKind; }

  std::optional<std::string> refusal(const Node& node) override;
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override;
  Rates rates() override;
  /// No rows are sent to it.
  std::vector<Conversion> conversions() override;
  std::string describe(const Fragment& fragment) override { return write(fragment).sql; }

  size_t begin(const std::vector<const Fragment*>& /*fragments*/) override { return 1; }
  void run(const Fragment& fragment, StageIo& io) override;

 private:
  WrittenQuery write(const Fragment& fragment) const;
  void read(const Fragment& fragment, StageIo& io);

  const Source& source_;
  Link& link_;
  AdbcDialect dialect_;
};

}  // namespace dalang::adbc
