// Which platforms take part in the search for a plan.
#pragma once

#include "optimizer/place/memo.h"

namespace dalang {

class Involvement {
 public:
  /// Throws QueryError for a hint that names no platform. The options must outlive it.
  Involvement(const NodePtr& root, const OptimizerOptions& options);

  /// The clusters that take part only because they may be faster.
  std::vector<PlatformChoice> optional_clusters() const;
  /// Whether a cluster that may compute takes part.
  bool has_cluster(bool with_optional) const;
  /// A database that has none of the plan's tables is left alone, unless the user asks for it. So is an embedded
  /// platform with nothing to do, unless it is the home.
  std::vector<PlatformChoice> platforms(const Memo& memo, bool with_optional) const;

 private:
  bool is_needed(const PlatformChoice& choice) const;

  const OptimizerOptions& options_;
  std::vector<std::string> hinted_;
  std::set<std::string> holders_;  ///< Of the plan's tables, and of its Held rows.
};

}  // namespace dalang
