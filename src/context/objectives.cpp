#include "context/objectives.h"

namespace dalang {

CostModel chosen_objective(const std::vector<Plugin>& /*plugins*/, const Configuration& /*settings*/,
                           Report& /*report*/) {
  return {};
}

}  // namespace dalang
