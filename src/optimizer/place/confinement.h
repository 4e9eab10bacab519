// The platforms to which the user's hints confine parts of a plan.
#pragma once

#include "optimizer/place/memo.h"

namespace dalang {

/// The hints of an Extension or a Hinted, or null.
const Hints* hints_of(const Node& node);
/// Whether one of the names is the platform's, or its kind.
bool is_named(const Platform& platform, const std::vector<std::string>& names);

/// In a hint, the platforms that run the user's own code: the embedded ones and the clusters. It asks for none of them.
constexpr std::string_view kTrustedPlatforms = "trusted";
/// Whether a hint with these names allows the platform.
bool is_allowed(const PlatformChoice& choice, const std::vector<std::string>& names);

class Confinement {
 public:
  Confinement(const Memo& memo, const NodePtr& root) : memo_(memo) { visit(root, nullptr); }

  /// The names of the only platforms that may run the node, or null. A scan stays where its table is.
  const std::vector<std::string>* platforms_for(const NodePtr& node) const;

 private:
  void visit(const NodePtr& node, const std::vector<std::string>* platforms);

  const Memo& memo_;
  std::unordered_map<const Group*, const std::vector<std::string>*> platforms_;
};

}  // namespace dalang
