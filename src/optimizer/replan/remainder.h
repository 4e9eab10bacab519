// What is left of a running plan.
#pragma once

#include "optimizer/estimate/profile.h"
#include "optimizer/optimizer.h"
#include "platform/checkpoints.h"

namespace dalang {

/// What becomes of a stage if its plan is given up.
enum class Fate : uint8_t {
  Unneeded,  ///< Only finished work needs it.
  Kept,      ///< Its rows stand for it.
  Open,      ///< It is planned again, and what it has done so far is lost.
};

/// By stage. Nothing if that could change the answer, since something that may give other rows would run again.
std::optional<std::vector<Fate>> fates_of(const OptimizedPlan& plan, const Standing& standing);

/// The same, but with the plain copies of tables open, which may be faster to search where they came from.
std::vector<Fate> without_copies(const OptimizedPlan& plan, std::vector<Fate> fates);

/// An estimate, corrected for the count that was seen.
Profile with_true_rows(Profile profile, int64_t rows);

/// How many more iterations to expect of a loop after `ended` of them.
double iterations_left(const Loop& loop, int64_t ended);

struct Remainder {
  Plan plan;  ///< With a Held for each piece of finished work.
  std::map<int, std::shared_ptr<const Profile>> profiles;
  std::map<int, Channel> held_in;  ///< As in OptimizerOptions.
  Handover handover;
};

/// `before` is what `plan` itself took over.
Remainder remainder_of(const OptimizedPlan& plan, const Standing& standing, const std::vector<Fate>& fates,
                       const Handover& before);

}  // namespace dalang
