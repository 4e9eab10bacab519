#include "optimizer/place/stages.h"

#include <algorithm>

#include "dalang/plan/properties.h"

namespace dalang {
namespace {

class Cutter {
 public:
  Cutter(const Placement& placement, const Enumerator& enumerator, const Memo& memo, Estimator& estimator)
      : enumerator_(enumerator), memo_(memo), estimator_(estimator) {
    find_readers(*placement.root, placement.root.get());
    for (const auto& [group, candidate] : placement.shared) {
      Shared& shared = shared_[group];
      shared.candidate = candidate;
      const Candidate* stage = *shared.reading_stages.begin();
      shared.merged = shared.reading_stages.size() == 1 && stage->platform == candidate->platform;
      find_readers(*candidate, shared.merged ? stage : candidate.get());
    }
    add_stage(*placement.root, false);
    plan.estimated_ms = placement.ms;
  }

  PlacedPlan plan;

 private:
  struct Shared {
    CandidatePtr candidate;
    std::set<const Candidate*> reading_stages;  ///< By their tops.
    bool merged = false;
    NodePtr node;                 ///< Once it is built, if merged.
    std::optional<size_t> stage;  ///< Once it is built, if not.
  };

  Shared& shared_by(const Candidate& reuse) { return shared_[&memo_.group_of(reuse.node->inputs[0])]; }

  void find_readers(const Candidate& candidate, const Candidate* stage) {
    if (candidate.node->is<Reuse>()) shared_by(candidate).reading_stages.insert(stage);
    for (const auto& input : candidate.inputs)
      find_readers(*input, input->platform == candidate.platform ? stage : input.get());
  }

  size_t add_stage(const Candidate& top, bool held) {
    Stage stage{
        .platform = enumerator_.platforms()[top.platform].platform, .held = held, .rows = estimator_.rows(top.node)};
    stage.fragment.root = build(top, stage);
    stage.fragment.estimated_rows = stage.rows.expected;
    plan.stages.push_back(std::move(stage));
    return plan.stages.size() - 1;
  }

  NodePtr add_input(Stage& stage, size_t producer, const ConversionTree& route, bool ordered) {
    const Fragment& source = plan.stages[producer].fragment;
    stage.producers.push_back(producer);
    stage.fragment.inputs.push_back({.columns = source.root->columns,
                                     .channel = route.before(Channel::input_of(stage.platform->name())),
                                     .estimated_rows = source.estimated_rows,
                                     .ordered = ordered});
    return make_node(Input{stage.producers.size() - 1, source.root->columns});
  }

  NodePtr build_shared(Shared& shared, Stage& stage) {
    const Candidate& top = *shared.candidate;
    if (shared.merged) return shared.node ? shared.node : shared.node = build(top, stage);
    if (!shared.stage) shared.stage = add_stage(top, true);
    std::set<size_t> readers;
    for (const Candidate* reader : shared.reading_stages) readers.insert(reader->platform);
    const auto route = enumerator_.route(top.node, top.platform, {readers.begin(), readers.end()}, true);
    return add_input(stage, *shared.stage, route.value(), false);
  }

  NodePtr build(const Candidate& candidate, Stage& stage) {
    Nodes inputs;
    if (candidate.node->is<Reuse>()) inputs.push_back(build_shared(shared_by(candidate), stage));
    for (const auto& input : candidate.inputs) {
      if (input->platform == candidate.platform) {
        inputs.push_back(build(*input, stage));
        continue;
      }
      const auto route = enumerator_.route(input->node, input->platform, {candidate.platform}, false).value();
      inputs.push_back(
          add_input(stage, add_stage(*input, route.passes(Channel::table())), route, is_ordered(*input->node)));
      add_note(candidate, input->platform);
    }
    stage.estimated_ms += candidate.own_ms;
    return make_node(candidate.node->op, std::move(inputs), candidate.node->columns);
  }

  void add_note(const Candidate& candidate, size_t holder) {
    const PlatformChoice& choice = enumerator_.platforms()[holder];
    if (choice.embedded) return;
    const Node& node = *candidate.node;
    const bool unreachable = std::ranges::any_of(candidate.inputs, [&](const CandidatePtr& input) {
      return input->platform != holder && !enumerator_.route(input->node, input->platform, {holder}, false);
    });
    const char* otherwise = unreachable ? "its other input cannot be sent there"
                            : enumerator_.platforms()[candidate.platform].preferred
                                ? "another platform is preferred"
                                : "it is estimated to take longer there";
    PlacementNote note{operator_name(node.op), operator_detail(node.op), choice.platform,
                       enumerator_.obstacle(node, holder).value_or(otherwise)};
    const bool repeated = std::ranges::any_of(plan.notes, [&](const PlacementNote& other) {
      return other.platform == note.platform && other.detail == note.detail &&
             other.operator_name == note.operator_name;
    });
    if (!repeated) plan.notes.push_back(std::move(note));
  }

  const Enumerator& enumerator_;
  const Memo& memo_;
  Estimator& estimator_;
  std::map<const Group*, Shared> shared_;
};

}  // namespace

PlacedPlan cut_into_stages(const Placement& placement, const Enumerator& enumerator, const Memo& memo,
                           Estimator& estimator) {
  return Cutter(placement, enumerator, memo, estimator).plan;
}

}  // namespace dalang
