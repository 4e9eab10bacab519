// The rows that a join drops from one input may as well be dropped before, so the join is kept as it is, and a
// semi-join goes down that input as far as its keys do. The other input is computed once: its keys are taken from the
// held rows. In a chain of joins, the held rows are the result of the last, so keys travel from source to source.
#include "optimizer/place/key_shipping.h"

#include <algorithm>

#include "dalang/plan/effects.h"
#include "dalang/plan/loops.h"
#include "dalang/plan/properties.h"
#include "optimizer/place/reduction.h"

namespace dalang {
namespace {

/// A reduction that leaves more than this share of the rows cannot pay for itself.
constexpr double kUsefulShare = 0.6;

/// Whether the join gives the same rows when that input loses those without a match.
bool drops_unmatched(const Join& join, size_t side) {
  if (join.kind == JoinKind::Inner || join.kind == JoinKind::Semi) return true;
  return side == 1 && join.kind != JoinKind::Full;
}

bool has_plain_order(const Type& type) {
  return type.is_integer() || type == TypeId::Date || type.id() == TypeId::Decimal || type.id() == TypeId::Timestamp;
}

class KeyShipper {
 public:
  KeyShipper(Memo& memo, Estimator& estimator, ColumnFactory& columns, const std::set<std::string>& databases,
             Budget& budget)
      : memo_(memo), estimator_(estimator), columns_(columns), databases_(databases), budget_(budget) {}

  bool run() {
    std::vector<NodePtr> joins;
    LoopScopes scopes;
    for (const Group& group : memo_.groups()) {
      for (const auto& node : group.alternatives) {
        // A loop would hold the rows anew in each iteration, and its own inputs are moved only once anyway.
        if (node->is<Join>() && scopes.innermost(node) == 0) joins.push_back(node);
      }
    }
    for (const auto& join : joins) {
      for (size_t side = 0; side < 2; ++side) {
        if (drops_unmatched(*join->as<Join>(), side) && is_worth_reducing(*join->inputs[side])) offer(join, side);
      }
    }
    for (const auto& [join, alternative] : offers_) memo_.add_alternative(memo_.group_of(join), alternative);
    return !offers_.empty();
  }

 private:
  /// A database's table, or groups. An embedded engine passes keys to its own scans by itself, and the tables of a
  /// join are reduced one by one in another of its orders.
  bool is_worth_reducing(const Node& node) const {
    if (const auto* scan = node.as<Scan>()) return databases_.contains(scan->table->platform);
    if (node.is<Filter>() || node.is<Project>()) return is_worth_reducing(*node.inputs[0]);
    return node.is<Aggregate>();
  }

  void offer(const NodePtr& join, size_t side) {
    const NodePtr& source = join->inputs[1 - side];
    const NodePtr& target = join->inputs[side];
    Exprs theirs;
    Exprs ours;
    for (const auto& key : join_keys(*join)) {
      if (!key->calls("=") || !is_harmless(*key) || !reaches_down(*target, key->args[side])) continue;
      theirs.push_back(key->args[side]);
      ours.push_back(key->args[1 - side]);
    }
    if (ours.empty()) return;
    if (estimator_.rows(source).expected <= estimator_.rows(target).expected * kMostSourceRows)
      offer_keys(join, side, theirs, ours);
    for (size_t i = 0; i < ours.size(); ++i) offer_range(join, side, theirs[i], ours[i]);
  }

  void offer_keys(const NodePtr& join, size_t side, const Exprs& theirs, const Exprs& ours) {
    Aggregate distinct;
    for (const auto& key : ours) distinct.groups.push_back({columns_.make("key", key->type), key});
    const NodePtr keys = make_node(std::move(distinct), {held(join->inputs[1 - side])});
    const auto reduced = [&](const NodePtr& rows, const Exprs& own) {
      Exprs conditions;
      for (size_t i = 0; i < own.size(); ++i)
        conditions.push_back(make_test("=", {own[i], make_ref(keys->columns[i])}));
      return make_node(Join{JoinKind::Semi, std::move(conditions)}, {rows, keys}, rows->columns);
    };
    const NodePtr& target = join->inputs[side];
    if (estimator_.rows(reduced(target, theirs)).expected > kUsefulShare * estimator_.rows(target).expected) return;
    add(join, side, theirs, reduced);
  }

  void offer_range(const NodePtr& join, size_t side, const ExprPtr& theirs, const ExprPtr& ours) {
    if (!has_plain_order(ours->type)) return;
    const auto wanted = estimator_.range(join->inputs[1 - side], *ours);
    const auto stored = estimator_.range(join->inputs[side], *theirs);
    if (!wanted || !stored || stored->second <= stored->first) return;
    const double overlap = std::min(wanted->second, stored->second) - std::max(wanted->first, stored->first);
    const double share = std::max(overlap, 0.0) / (stored->second - stored->first);
    if (share > kUsefulShare) return;

    Aggregate ends{.calls = {{columns_.make("least", ours->type), "min", {ours}},
                             {columns_.make("greatest", ours->type), "max", {ours}}}};
    const NodePtr range = make_node(std::move(ends), {held(join->inputs[1 - side])});
    const double joined = estimator_.rows(join).expected;
    add(join, side, {theirs}, [&](const NodePtr& rows, const Exprs& own) {
      const Exprs conditions = {make_test(">=", {own[0], make_ref(range->columns[0])}),
                                make_test("<=", {own[0], make_ref(range->columns[1])})};
      NodePtr node = make_node(Join{JoinKind::Semi, conditions}, {rows, range}, rows->columns);
      Profile profile = estimator_.profile(rows);
      const double floor = std::min(joined, profile.rows.expected) / std::max(profile.rows.expected, 1.0);
      profile.resize(profile.rows * Selectivity::about(std::max(share, std::min(floor, kUsefulShare)), 2, 0.7));
      estimator_.assign(node, std::make_shared<const Profile>(std::move(profile)));
      return node;
    });
  }

  NodePtr held(const NodePtr& source) {
    NodePtr node = make_node(Held{--last_id_, source->columns});
    estimator_.assign(node, estimator_.shared_profile(source));
    return node;
  }

  void add(const NodePtr& join, size_t side, const Exprs& keys, const Reduce& reduce) {
    if (!budget_.spend(1)) return;
    Nodes inputs = join->inputs;
    inputs[side] = add_reduced(inputs[side], keys, reduce, memo_, budget_);
    Join op = *join->as<Join>();
    op.key_source = {1 - side, last_id_};
    offers_.emplace_back(join, make_node(std::move(op), std::move(inputs), join->columns));
  }

  /// Holding many more rows than the other input has takes longer than reading all of that.
  static constexpr double kMostSourceRows = 20;

  Memo& memo_;
  Estimator& estimator_;
  ColumnFactory& columns_;
  const std::set<std::string>& databases_;
  Budget& budget_;
  int last_id_ = 0;
  /// They join the memo last, so that no reduction is reduced again.
  std::vector<std::pair<NodePtr, NodePtr>> offers_;
};

}  // namespace

bool add_key_shipping(Memo& memo, Estimator& estimator, ColumnFactory& columns, const std::set<std::string>& databases,
                      Budget& budget) {
  return KeyShipper(memo, estimator, columns, databases, budget).run();
}

std::optional<size_t> key_source_of(const Node& node) {
  const auto* join = node.as<Join>();
  return join != nullptr && join->key_source ? std::optional(join->key_source->input) : std::nullopt;
}

const Held* as_key_source(const Node& node) {
  const auto* held = node.as<Held>();
  return held != nullptr && held->id < 0 ? held : nullptr;
}

bool makes_keys(const Node& node) { return node.is<Aggregate>() && as_key_source(*node.inputs[0]) != nullptr; }

bool is_key_reduction(const Node& node) { return node.is<Join>() && makes_keys(*node.inputs[1]); }

}  // namespace dalang
