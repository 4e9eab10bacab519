#include "learning/cost_profile.h"

namespace dalang {

void apply_cost_profile(const Configuration& /*settings*/, std::vector<PlatformChoice>& /*platforms*/,
                        Report& /*report*/) {}

}  // namespace dalang
