// What the optimizer hands to the executor.
#pragma once

#include <algorithm>

#include "dalang/platform/platform.h"

namespace dalang {

/// Where the optimizer places Loop, LoopVariable, Held and Results. The executor runs these itself: they compute
/// nothing, and only hand batches on. Each is alone in its stage.
Platform& control_platform();
bool is_control(const Node& node);

struct Stage {
  Platform* platform = nullptr;
  Fragment fragment;
  std::vector<size_t> producers;  ///< For each input slot, the stage that fills it. One may fill many slots.
  /// Whether its output is held whole and may be read many times. If not, one slot reads it as a stream.
  bool held = false;
  Cardinality rows;
  /// For all its runs, with the work that its transfers take on its platform.
  double estimated_ms = 0;
  /// The same by Work, before what was learned from earlier runs corrects it.
  std::array<double, kWorkNames.size()> work_ms{};
  /// The stage of the innermost loop whose body it is in. That stage comes later, and runs this one. The stages of a
  /// body are held, as are all that they and the loop read.
  std::optional<size_t> loop;
  bool on_cluster = false;

  /// Whether rows that it leaves in its output channel have been computed, and are not a query that is yet to run.
  bool keeps_output() const { return fragment.output.reusable && (on_cluster || is_control(*fragment.root)); }
};

struct PlacedResult {
  size_t stage = 0;
  /// Which of the stage's columns the result has, unless it has them all in their order.
  std::optional<std::vector<size_t>> positions;
  bool ordered = false;  ///< Whether the plan fixes the order of its rows.
};

/// Why an operator did not go to the database that holds its input, or why its function stays in this process.
struct PlacementNote {
  std::string operator_name;
  std::string detail;
  const Platform* platform = nullptr;  ///< Null for the latter.
  std::string reason;
};

struct PlacedPlan {
  /// Producers come before their consumers.
  std::vector<Stage> stages;
  std::vector<PlacedResult> results;
  std::vector<PlacementNote> notes;
  double estimated_ms = 0;
  double estimated_cost = 0;  ///< By the objective.
  size_t rank = 0;            ///< How many distinct placements are cheaper.
  bool exact_search = true;   ///< False when the search ran past its budget and went on greedily.

  /// For each slot that the stage fills, its input.
  std::vector<const FragmentInput*> readers_of(size_t stage) const {
    std::vector<const FragmentInput*> readers;
    for (const Stage& other : stages) {
      for (size_t slot = 0; slot < other.producers.size(); ++slot) {
        if (other.producers[slot] == stage) readers.push_back(&other.fragment.inputs.at(slot));
      }
    }
    return readers;
  }
  /// Whether the stage only hands its query over, so that its work is done while its reader runs.
  bool runs_in_reader(size_t stage) const {
    return !stages[stage].keeps_output() && std::ranges::any_of(readers_of(stage), &FragmentInput::direct);
  }
};

}  // namespace dalang
