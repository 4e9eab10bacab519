#include "optimizer/place/stages.h"

#include <algorithm>

#include "dalang/plan/custom.h"
#include "dalang/plan/properties.h"

namespace dalang {
namespace {

/// The candidate's operator, past any Hinted.
const Candidate& unmarked(const Candidate& candidate) {
  return candidate.node->is<Hinted>() ? unmarked(*candidate.inputs[0]) : candidate;
}

/// Whether nothing can follow the operator in its stage.
bool ends_stage(const Candidate& candidate) {
  const Node& node = *unmarked(candidate).node;
  return (node.is<RawSql>() && node.as<RawSql>()->is_whole_query()) || is_control(node);
}

class Cutter {
 public:
  Cutter(const Placement& placement, Enumerator& enumerator, const Memo& memo, Estimator& estimator)
      : enumerator_(enumerator), repetition_(enumerator.repetition()), memo_(memo), estimator_(estimator) {
    find_readers(*placement.root, placement.root.get());
    for (const auto& [group, candidate] : placement.shared) {
      Shared& shared = shared_[group];
      shared.candidate = candidate;
      const Candidate* stage = *shared.reading_stages.begin();
      shared.merged = shared.reading_stages.size() == 1 && !is_cut(*stage, *candidate) &&
                      !enumerator.is_read_in_order(candidate->node);
      find_readers(*candidate, shared.merged ? stage : candidate.get());
    }
    add_results(*placement.root);
    for (size_t i = 0; i < plan.stages.size(); ++i) {
      if (loops_[i] != 0) plan.stages[i].loop = loop_stages_.at(loops_[i]);
    }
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

  /// Whether `input` is in another stage than its reader.
  bool is_cut(const Candidate& reader, const Candidate& input) {
    if (reader.node->is<Hinted>() && reader.inputs[0].get() == &input) return false;
    if (input.in_place) return false;
    return input.platform != reader.platform || ends_stage(input) || is_hoisted(reader, input);
  }

  bool is_hoisted(const Candidate& reader, const Candidate& input) {
    return repetition_.loop_of(reader.node) > repetition_.loop_of(input.node);
  }

  void find_readers(const Candidate& candidate, const Candidate* stage) {
    if (candidate.node->is<Reuse>()) shared_by(candidate).reading_stages.insert(stage);
    for (const auto& input : candidate.inputs) find_readers(*input, is_cut(candidate, *input) ? input.get() : stage);
  }

  void add_results(const Candidate& root) {
    const auto* results = root.node->as<Results>();
    if (results == nullptr) {
      plan.results.push_back({.stage = add_stage(root, false), .ordered = is_ordered(*root.node)});
      return;
    }
    for (size_t i = 0; i < root.inputs.size(); ++i) {
      const NodePtr& node = root.inputs[i]->node;
      plan.results.push_back(
          {add_stage(*root.inputs[i], false), positions_in(node->columns, results->sources[i]), is_ordered(*node)});
    }
  }

  size_t add_stage(const Candidate& top, bool held) {
    const int loop = repetition_.loop_of(top.node);
    Stage stage{.platform = enumerator_.platforms()[top.platform].platform,
                .held = held || loop != 0,
                .rows = estimator_.rows(top.node)};
    stage.fragment.root = build(top, stage);
    stage.fragment.estimated_rows = stage.rows.expected;
    stage.fragment.repeated = loop != 0;
    for (size_t slot = 0; slot < stage.producers.size(); ++slot) {
      const size_t producer = stage.producers[slot];
      plan.stages[producer].held |= loop != 0 || stage.fragment.root->is<Loop>();
      stage.fragment.inputs[slot].lasting = loops_[producer] < loop;
    }
    if (const auto* driven = stage.fragment.root->as<Loop>()) loop_stages_[driven->id] = plan.stages.size();
    loops_.push_back(loop);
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

  NodePtr build_shared(Shared& shared, Stage& stage, bool ordered) {
    const Candidate& top = *shared.candidate;
    if (shared.merged) return shared.node ? shared.node : shared.node = build(top, stage);
    if (!shared.stage) shared.stage = add_stage(top, true);
    std::set<size_t> readers;
    for (const Candidate* reader : shared.reading_stages) readers.insert(reader->platform);
    const auto route = enumerator_.route(top.node, top.platform, {readers.begin(), readers.end()},
                                         {true, enumerator_.is_read_in_order(top.node)});
    return add_input(stage, *shared.stage, route.value(), ordered);
  }

  NodePtr build_apart(const Candidate& reader, const Candidate& input, Stage& stage) {
    const auto route = enumerator_.route_to_reader(input.node, input.platform, reader.platform, reader.node).value();
    NodePtr node = add_input(stage, add_stage(input, route.passes(Channel::table())), route, is_ordered(*input.node));
    if (input.platform != reader.platform && !is_control(*reader.node)) add_note(reader, input.platform);
    return node;
  }

  NodePtr build(const Candidate& candidate, Stage& stage) {
    const Node& node = *candidate.node;
    Nodes inputs;
    if (const auto* reuse = node.as<Reuse>())
      inputs.push_back(build_shared(shared_by(candidate), stage, reuse->ordered));
    for (const auto& input : candidate.inputs) {
      inputs.push_back(is_cut(candidate, *input) ? build_apart(candidate, *input, stage) : build(*input, stage));
    }
    if (node.is<Hinted>()) return make_node(inputs[0]->op, inputs[0]->inputs, node.columns);
    if (const auto* extension = node.as<Extension>(); extension != nullptr && extension->op->stays_because) {
      plan.notes.push_back({operator_name(node.op), operator_detail(node.op), nullptr, *extension->op->stays_because});
    }
    stage.estimated_ms += candidate.own_ms;
    return make_node(node.op, std::move(inputs), node.columns);
  }

  void add_note(const Candidate& candidate, size_t holder) {
    const PlatformChoice& choice = enumerator_.platforms()[holder];
    if (choice.embedded) return;
    const Node& node = *candidate.node;
    const bool unreachable = std::ranges::any_of(candidate.inputs, [&](const CandidatePtr& input) {
      return input->platform != holder &&
             !enumerator_.route_to_reader(input->node, input->platform, holder, candidate.node);
    });
    const char* otherwise = unreachable ? "its other input cannot be sent there"
                            : enumerator_.platforms()[candidate.platform].preferred
                                ? "another platform is preferred"
                                : "it is estimated to take longer there";
    PlacementNote note{operator_name(node.op), operator_detail(node.op), choice.platform,
                       enumerator_.obstacle(candidate.node, holder).value_or(otherwise)};
    const bool repeated = std::ranges::any_of(plan.notes, [&](const PlacementNote& other) {
      return other.platform == note.platform && other.detail == note.detail &&
             other.operator_name == note.operator_name;
    });
    if (!repeated) plan.notes.push_back(std::move(note));
  }

  Enumerator& enumerator_;
  Repetition& repetition_;
  const Memo& memo_;
  Estimator& estimator_;
  std::map<const Group*, Shared> shared_;
  std::vector<int> loops_;             ///< By stage: the id of the loop whose body it is in, or 0.
  std::map<int, size_t> loop_stages_;  ///< By id.
};

}  // namespace

PlacedPlan cut_into_stages(const Placement& placement, Enumerator& enumerator, const Memo& memo, Estimator& estimator) {
  return Cutter(placement, enumerator, memo, estimator).plan;
}

}  // namespace dalang
