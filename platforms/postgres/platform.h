#pragma once

#include <map>

#include "dalang/platform/platform.h"
#include "dialect.h"
#include "left_query.h"
#include "loop_body.h"
#include "pool.h"
#include "statistics.h"
#include "write_targets.h"

namespace dalang::postgres {

class PostgresPlatform final : public Platform, public JdbcDatabase {
 public:
  PostgresPlatform(const Source& source, Pool& pool, StatisticsReader& statistics, WriteTargets& targets)
      : source_(source), pool_(pool), statistics_(statistics), targets_(targets) {}

  std::string name() const override { return source_.name; }
  std::string kind() const override { return kKind; }

  std::optional<std::string> refusal(const Node& node) override;
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override;
  Rates rates() override;
  std::vector<Conversion> conversions() override;
  std::vector<Conversion> conversions_from(Platform& other) override;
  std::optional<JdbcOffer> offer_reads(const std::string& engine) override;
  std::string describe(const Fragment& fragment) override;

  size_t begin(const std::vector<const Fragment*>& fragments) override;
  void end() override;
  void admit(const FragmentInput& input, const Batch& batch) override;
  void run(const Fragment& fragment, StageIo& io) override;
  bool may_decline(const Fragment& fragment) override;

 private:
  /// It depends on the server, so the first call connects.
  const PostgresDialect& dialect();
  void run_repeated(const Fragment& fragment, StageIo& io);

  const Source& source_;
  Pool& pool_;
  StatisticsReader& statistics_;
  WriteTargets& targets_;
  ReadTurns turns_;

  std::mutex mutex_;
  std::optional<PostgresDialect> dialect_;
  std::map<const FragmentInput*, size_t> array_bytes_;  ///< Admitted for the next run.
  std::map<const Fragment*, LoopBody> bodies_;
  size_t bodies_made_ = 0;
  Source cautious_source_;
  std::optional<PostgresDialect> cautious_dialect_;  ///< Writes nothing that can decline.
};

}  // namespace dalang::postgres
