#pragma once

#include "optimizer/estimate/profile.h"

namespace dalang {

Profile estimate_aggregate(const Aggregate& aggregate, const Profile& input);

}  // namespace dalang
