#pragma once

#include "connection.h"
#include "dalang/sqlgen/writer.h"
#include "dialect.h"

namespace dalang::sqlite {

class SqlitePlatform final : public Platform {
 public:
  SqlitePlatform(Connection& connection, const JobEnvironment& job);

  std::string name() const override { return connection_.source(); }
  std::string kind() const override { return "sqlite"; }

  std::optional<std::string> refusal(const Node& node) override;
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override;
  Rates rates() override;
  std::vector<Conversion> conversions() override;
  std::string describe(const Fragment& fragment) override;

  /// A second connection would not share the snapshot or the temporary tables.
  size_t begin(const std::vector<const Fragment*>& /*fragments*/) override { return 1; }
  void run(const Fragment& fragment, StageIo& io) override;

 private:
  WrittenQuery write(const Fragment& fragment);

  Connection& connection_;
  SqliteDialect dialect_;
  std::optional<std::string> only_scans_;  ///< Why, if it may do nothing else.
  bool takes_uploads_;
  size_t batch_rows_;
};

}  // namespace dalang::sqlite
