#pragma once

#include "cluster.h"
#include "composer.h"
#include "dalang/platform/direct.h"
#include "dialect.h"

namespace dalang::spark {

/// Nothing before begin() talks to the cluster.
class SparkPlatform final : public Platform, public JdbcEngine {
 public:
  SparkPlatform(SparkJob& job, std::shared_ptr<ExecutorSupplies> supplies);

  std::string name() const override { return kKind; }
  std::string kind() const override { return kKind; }

  std::optional<std::string> refusal(const Node& node) override;
  bool also_scans(const SourceTable& table) override;
  void foresee(const Nodes& extensions) override { functions_->foresee(extensions); }
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override;
  Rates rates() override { return job_.built_in_rates(); }
  void note_calibration(const Calibration& calibration) override { job_.note_calibration(calibration); }
  std::vector<Conversion> conversions() override;
  std::vector<Conversion> conversions_from(Platform& other) override;
  std::optional<JdbcOffer> offer_writes() override;

  std::string describe(const Fragment& fragment) override { return composed_text(fragment, dialect_); }
  std::vector<std::string> chains(const Fragment& fragment) override { return functions_->chains(fragment); }

  size_t begin(const std::vector<const Fragment*>& fragments) override;
  void end() override;
  void admit(const FragmentInput& input, const Batch& batch) override;
  void run(const Fragment& fragment, StageIo& io) override;
  bool may_decline(const Fragment& fragment) override;

 private:
  class Run;
  /// By slot: what a repeated fragment's inputs were in its last run, if they may last.
  using LastingInputs = std::vector<ComposedLeaf>;

  SparkJob& job_;
  const SparkDialect dialect_;
  const std::unique_ptr<HostedFunctions> functions_;
  std::mutex mutex_;
  std::map<TablePtr, double> most_rows_;  ///< Of the tables that planning has seen.
  std::map<const Fragment*, LastingInputs> lasting_;
};

}  // namespace dalang::spark
