#pragma once

#include <unordered_map>
#include <unordered_set>

#include "optimizer/estimate/samples.h"

namespace dalang {

/// Estimates for any node over a plan's tables, kept in a side table.
class Estimator : public Estimates {
 public:
  /// Fetches the statistics of the tables that the plan reads. The options must outlive it.
  Estimator(const NodePtr& root, const OptimizerOptions& options);

  const Profile& profile(const NodePtr& node);
  /// Says that `node` has the same rows as something already estimated, so that alternatives agree.
  void assign(const NodePtr& node, std::shared_ptr<const Profile> profile) { profiles_[node] = std::move(profile); }
  std::shared_ptr<const Profile> shared_profile(const NodePtr& node);

  Cardinality rows(const NodePtr& node) override { return profile(node).rows; }
  double row_bytes(const NodePtr& node) override;
  double distinct(const NodePtr& node, const Expr& expr) override;
  const TableStatistics& table(const SourceTable& table) override { return tables_.statistics(table); }
  double selectivity(const Scan& scan, const Exprs& predicates) override;
  std::optional<std::pair<double, double>> range(const NodePtr& node, const Expr& expr) override;
  std::optional<double> call_ns(const NodePtr& node) override;

  /// The profile, with the rows that earlier runs showed for the node, unless a sample of it or of a node below it
  /// contradicts them. For an Extension, a trial may take their place.
  Profile recalled(const NodePtr& node, Profile guess);

 private:
  Estimator(const Nodes& nodes, const OptimizerOptions& options);

  Profile estimate(const Node& node);
  Profile estimate_scan(const Scan& scan);
  Profile estimate_set(const SetOperation& set, const Node& node);
  Profile estimate_extension(const Extension& extension, const Node& node);
  Profile estimate_hinted(const Hinted& hinted, const Node& node);
  Profile estimate_loop(const Loop& loop, const Node& node);
  Profile estimate_variable(const LoopVariable& variable);

  const OptimizerOptions& options_;
  TableProfiles tables_;
  Samples samples_;
  std::map<const CustomOperator*, double> call_ns_;
  std::unordered_set<NodePtr> outdated_;  ///< Those of which the earlier runs no longer hold.
  std::map<int, NodePtr> loops_;
  std::unordered_map<NodePtr, std::shared_ptr<const Profile>> profiles_;
};

}  // namespace dalang
