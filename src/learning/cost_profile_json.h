// The text of a cost profile.
#pragma once

#include "learning/cost_profile.h"

namespace dalang {

/// Its message completes "the cost profile ...".
class UnusableProfile : public SourceError {
 public:
  /// `damaged` is false for one that may be of use to others, such as a later release.
  UnusableProfile(const std::string& message, bool damaged) : SourceError(message), damaged(damaged) {}
  bool damaged;
};

/// Throws UnusableProfile.
CostProfile parse_cost_profile(std::string_view text);
std::string cost_profile_json(const CostProfile& profile);

}  // namespace dalang
