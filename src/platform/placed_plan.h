// What the optimizer hands to the executor.
#pragma once

#include "dalang/platform/platform.h"

namespace dalang {

struct Stage {
  Platform* platform = nullptr;
  Fragment fragment;
  std::vector<size_t> producers;  ///< For each input slot, the stage that fills it. One may fill many slots.
  /// Whether its output is held whole and may be read many times. If not, one slot reads it as a stream.
  bool held = false;
  Cardinality rows;
  double estimated_ms = 0;
};

/// Why an operator did not go to the database that holds its input.
struct PlacementNote {
  std::string operator_name;
  std::string detail;
  const Platform* platform = nullptr;
  std::string reason;
};

struct PlacedPlan {
  /// Producers come before their consumers. The last stage gives the result.
  std::vector<Stage> stages;
  std::vector<PlacementNote> notes;
  double estimated_ms = 0;
  bool exact_search = true;  ///< False when the search ran past its budget and went on greedily.
};

}  // namespace dalang
