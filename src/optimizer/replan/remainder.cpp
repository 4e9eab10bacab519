#include "optimizer/replan/remainder.h"

#include <algorithm>
#include <unordered_map>

#include "dalang/plan/custom.h"
#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"
#include "optimizer/replan/checkpoint_choice.h"

namespace dalang {
namespace {

bool has_volatile_part(const NodePtr& root) {
  return std::ranges::any_of(post_order(root), [](const NodePtr& node) {
    const auto* extension = node->as<Extension>();
    // Nothing is known of what a text calls.
    bool found = node->is<RawSql>() || (extension != nullptr && extension->op->is_volatile);
    for_each_expr(node->op, [&](const ExprPtr& expr) { found |= is_volatile(*expr); });
    return found;
  });
}

bool may_run_again(const PlacedPlan& plan, size_t stage, const StageStanding& standing) {
  const NodePtr& root = plan.stages[stage].fragment.root;
  if (!standing.started || root->is<Held>()) return true;
  // All readers of shared rows must get the same, which a second run under a LIMIT need not give.
  if (standing.complete && plan.readers_of(stage).size() > 1) return false;
  return !root->is<Loop>() && !has_volatile_part(root);
}

class RemainderBuilder {
 public:
  RemainderBuilder(const OptimizedPlan& plan, const Standing& standing, const std::vector<Fate>& fates,
                   const Handover& before)
      : plan_(plan), standing_(standing), before_(before) {
    result_.plan = plan.chosen;
    result_.handover.iterations = before.iterations;
    if (standing.loop) loop_root_ = plan.placed.stages[standing.loop->stage].fragment.root;
    for (size_t i = 0; i < fates.size(); ++i) {
      const bool is_held = plan.placed.stages[i].fragment.root->is<Held>();
      if (fates[i] == Fate::Kept || is_held) kept_[plan.origins[i].chosen.get()] = i;
    }
  }

  Remainder build() && {
    result_.plan.root = rebuilt(plan_.chosen.root);
    return std::move(result_);
  }

 private:
  NodePtr rebuilt(const NodePtr& node) {
    if (const auto found = done_.find(node.get()); found != done_.end()) return found->second;
    NodePtr result = changed(node);
    return done_[node.get()] = std::move(result);
  }

  NodePtr changed(const NodePtr& node) {
    if (const auto stage = kept_.find(node.get()); stage != kept_.end()) return kept(stage->second, *node);
    if (loop_root_) {
      const int id = loop_root_->as<Loop>()->id;
      if (const auto* loop = node->as<Loop>(); loop != nullptr && loop->id == id) return resumed(*node);
      const auto* variable = node->as<LoopVariable>();
      if (variable != nullptr && variable->loop == id && variable->kind == LoopVariable::Kind::History)
        return with_past(*node);
    }
    Nodes inputs;
    for (const auto& input : node->inputs) inputs.push_back(rebuilt(input));
    return inputs == node->inputs ? node : make_node(node->op, std::move(inputs), node->columns);
  }

  NodePtr held(StageRows rows, std::vector<Column> columns, Profile profile = {}, bool ordered = false) {
    const int id = static_cast<int>(result_.profiles.size()) + 1;
    result_.profiles[id] = std::make_shared<const Profile>(with_true_rows(std::move(profile), rows.count().value()));
    if (rows.left) result_.held_in[id] = rows.left->channel();
    result_.handover.held[id] = std::move(rows);
    return make_node(Held{id, std::move(columns), ordered});
  }

  NodePtr kept(size_t stage, const Node& origin) {
    const Node& root = *plan_.placed.stages[stage].fragment.root;
    const auto* earlier = root.as<Held>();
    return held(earlier != nullptr ? before_.held.at(earlier->id) : standing_.stages[stage].kept, root.columns,
                *plan_.origins[stage].profile, is_ordered(origin));
  }

  std::vector<Column> copies(const std::vector<Column>& columns) {
    std::vector<Column> result;
    result.reserve(columns.size());
    for (const Column& column : columns) result.push_back(result_.plan.columns.copy(column));
    return result;
  }

  NodePtr held_value(size_t variable, StageRows rows) {
    std::vector<Column> columns;
    for (const auto& source : loop_root_->as<Loop>()->sources[variable])
      columns.push_back(result_.plan.columns.make(source->as<ColumnRef>()->name, source->type));
    return held(std::move(rows), std::move(columns));
  }

  /// The `columns` of a node that outputs `wanted`, from another that defines `renamed` in place of `defined`.
  static std::vector<Column> renaming(const std::vector<Column>& wanted, const std::vector<Column>& defined,
                                      const std::vector<Column>& renamed) {
    std::vector<Column> result;
    for (const size_t position : positions_in(defined, make_refs(wanted))) result.push_back(renamed[position]);
    return result;
  }

  static NodePtr both(const std::vector<Column>& columns, const NodePtr& past, const std::vector<Column>& of_past,
                      const NodePtr& rest) {
    return make_node(SetOperation{.columns = columns, .sources = {make_refs(of_past), make_refs(rest->columns)}},
                     {past, rest});
  }

  /// A resumed loop's history starts at its current value, so a reader gets the earlier ones besides.
  NodePtr with_past(const Node& node) {
    const LoopVariable& old = *node.as<LoopVariable>();
    const NodePtr past = held_value(old.variable, {standing_.loop.value().history[old.variable]});
    std::vector<Column> fields;
    fields.reserve(old.fields.size());
    for (const size_t field : old.fields) fields.push_back(past->columns[field]);
    LoopVariable variable = old;
    variable.columns = copies(old.columns);
    const NodePtr rest = make_node(variable, {}, renaming(node.columns, old.columns, variable.columns));
    return both(node.columns, past, renaming(node.columns, old.columns, fields), rest);
  }

  NodePtr resumed(const Node& node) {
    const LoopStanding& standing = standing_.loop.value();
    const Loop& old = *node.as<Loop>();
    Loop loop = old;
    loop.expected_iterations = iterations_left(old, standing.iterations);
    if (loop.iterations) *loop.iterations -= standing.iterations;
    result_.handover.iterations[loop.id] += standing.iterations;

    Nodes inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool is_first_value = i < old.variables();
      inputs.push_back(is_first_value ? held_value(i, standing.current[i]) : rebuilt(node.inputs[i]));
      if (is_first_value) loop.sources[i] = make_refs(inputs[i]->columns);
    }
    if (!old.history) return make_node(std::move(loop), std::move(inputs), node.columns);

    const std::vector<Column>& columns = loop_root_->columns;
    loop.columns = copies(old.columns);
    const NodePtr rest = make_node(loop, std::move(inputs), renaming(columns, old.columns, loop.columns));
    const NodePtr past = held({standing.given}, copies(columns));
    return both(columns, past, past->columns, rest);
  }

  const OptimizedPlan& plan_;
  const Standing& standing_;
  const Handover& before_;
  NodePtr loop_root_;  ///< The root of the stage of the loop that is resumed, if any.
  std::unordered_map<const Node*, size_t> kept_;
  std::unordered_map<const Node*, NodePtr> done_;
  Remainder result_;
};

}  // namespace

std::optional<std::vector<Fate>> fates_of(const OptimizedPlan& plan, const Standing& standing) {
  const std::vector<Stage>& stages = plan.placed.stages;
  std::vector<Fate> fates(stages.size(), Fate::Unneeded);
  for (const PlacedResult& result : plan.placed.results) fates[result.stage] = Fate::Open;
  for (size_t i = stages.size(); i-- > 0;) {
    if (fates[i] == Fate::Unneeded) continue;
    if (standing.stages[i].kept && can_be_kept(plan, i)) {
      fates[i] = Fate::Kept;
      continue;
    }
    size_t first_needed = 0;
    if (standing.loop && standing.loop->stage == i) {
      const Loop& loop = *stages[i].fragment.root->as<Loop>();
      if (loop.history && !standing.loop->given) return std::nullopt;
      first_needed = loop.variables();
    } else if (!stages[i].loop && !may_run_again(plan.placed, i, standing.stages[i])) {
      return std::nullopt;
    }
    for (size_t slot = first_needed; slot < stages[i].producers.size(); ++slot)
      fates[stages[i].producers[slot]] = Fate::Open;
  }
  return fates;
}

std::vector<Fate> without_copies(const OptimizedPlan& plan, std::vector<Fate> fates) {
  for (size_t i = 0; i < fates.size(); ++i) {
    const NodePtr& root = plan.placed.stages[i].fragment.root;
    if (fates[i] == Fate::Kept && root->is<Scan>() && !has_volatile_part(root)) fates[i] = Fate::Open;
  }
  return fates;
}

Profile with_true_rows(Profile profile, int64_t rows) {
  profile.resize(Cardinality::exact(static_cast<double>(rows)));
  return profile;
}

double iterations_left(const Loop& loop, int64_t ended) {
  if (!loop.iterations) return std::max(loop.expected_iterations, static_cast<double>(ended));
  const auto most = static_cast<double>(*loop.iterations - ended);
  // Of a loop that a condition ends, as many again are expected as it has had.
  return loop.guard ? std::min(most, std::max(loop.expected_iterations, static_cast<double>(ended))) : most;
}

Remainder remainder_of(const OptimizedPlan& plan, const Standing& standing, const std::vector<Fate>& fates,
                       const Handover& before) {
  return RemainderBuilder(plan, standing, fates, before).build();
}

}  // namespace dalang
