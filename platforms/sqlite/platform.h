#pragma once

#include <deque>

#include "connection.h"
#include "dalang/sqlgen/writer.h"
#include "dialect.h"
#include "index_search.h"
#include "temp_table.h"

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

  size_t begin(const std::vector<const Fragment*>& fragments) override;
  void end() override { kept_.clear(); }
  void run(const Fragment& fragment, StageIo& io) override;
  bool may_decline(const Fragment& fragment) override;

 private:
  struct Prepared {
    WrittenQuery query;
    std::string table_prefix;
    std::deque<TempTable> inputs;
  };

  /// An input's table is called `table_prefix` and its slot.
  WrittenQuery write(const NodePtr& root, const std::string& table_prefix, bool stored_outputs = true);
  std::unique_ptr<Prepared> prepare(const Fragment& fragment);

  Connection& connection_;
  SqliteDialect dialect_;
  RangeSearch range_search_;
  std::optional<std::string> only_scans_;  ///< Why, if it may do nothing else.
  bool filters_scans_;
  bool takes_uploads_;
  size_t batch_rows_;
  std::map<const Fragment*, std::unique_ptr<Prepared>> kept_;  ///< Of loops' bodies, between their runs.
  size_t bodies_made_ = 0;
};

}  // namespace dalang::sqlite
