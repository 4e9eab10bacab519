// Answers the estimator from the run log, and finds what a run adds to that.
#pragma once

#include "executor/execution.h"
#include "learning/run_log.h"
#include "learning/signature.h"
#include "optimizer/optimizer.h"

namespace dalang {

class Recollection {
 public:
  /// What the answers rested on.
  struct Uses {
    bool counts = false;
    bool ratios = false;
    bool calls = false;
  };

  /// Unless it `gives_rows`, it only notes what it is asked.
  Recollection(RunLog& log, Signatures& signatures, int64_t now, bool gives_rows)
      : log_(log), signatures_(signatures), now_(now), gives_rows_(gives_rows) {}

  /// As OptimizerOptions::recall.
  Observation recall(const NodePtr& node, const Cardinality& guess);
  void observe(const OptimizedPlan& plan, const std::vector<StageFigures>& figures);

  std::vector<Sighting> sightings() const;
  const Uses& uses() const { return uses_; }

 private:
  /// The first node with some signature that the estimator asked about.
  struct Question {
    Cardinality guess;
    std::optional<Cardinality> answer;
    /// Under which the error of the guess is kept, if it tells something of other constants.
    std::optional<uint64_t> ratio_key;

    Cardinality belief() const { return answer.value_or(guess); }
  };
  struct FunctionKeys {
    uint64_t call = 0;
    std::optional<uint64_t> share;
  };

  Question ask(const NodePtr& node, const Cardinality& guess);
  std::optional<Cardinality> from_share(const NodePtr& node);
  std::optional<double> recall_call(const NodePtr& node);
  bool follows(const Provenance& provenance) const;
  void observe_rows(const NodePtr& node, double rows, bool complete);
  void observe_functions(const StageFigures& figures);

  RunLog& log_;
  Signatures& signatures_;
  const int64_t now_;
  const bool gives_rows_;
  bool has_run_ = false;
  bool is_replanning_ = false;
  /// What the complete stages computed, by their columns and rows, which is all that Held rows show.
  std::map<std::pair<ColumnSet, double>, NodePtr> finished_;
  uint64_t corrected_ = 0;  ///< The sum of the shapes whose guesses it has corrected so far.
  std::unordered_map<uint64_t, Question> questions_;
  std::map<const CustomOperator*, FunctionKeys> functions_;
  std::map<uint64_t, Sighting> sightings_;
  Uses uses_;
};

}  // namespace dalang
