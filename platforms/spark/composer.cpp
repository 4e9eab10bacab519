#include "composer.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/plan/custom.h"
#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"
#include "dalang/sqlgen/writer.h"
#include "dalang/text.h"
#include "scans.h"
#include "tuning.h"

namespace dalang::spark {
namespace {

bool have_same_columns(const std::vector<Column>& a, const std::vector<Column>& b) {
  return !a.empty() && std::ranges::equal(a, b, {}, &Column::id, &Column::id);
}

/// Whether anything can tell in which order the rows of the node's first input come, given that of its own.
bool shows_order(const Node& node, bool own_order_shows) {
  if (node.is<Aggregate>() || node.is<Join>()) return false;
  if (node.is<Project>() || node.is<Filter>()) return own_order_shows;
  const auto* extension = node.as<Extension>();
  if (extension == nullptr || extension->op->order == CustomOperator::Order::Fixed) return true;
  return own_order_shows && extension->op->order == CustomOperator::Order::Kept;
}

class Composer {
 public:
  Composer(const Fragment& fragment, const Dialect& dialect, LeafSource& source)
      : fragment_(fragment), dialect_(dialect), source_(source), order_shows_{fragment.root.get()} {
    Nodes nodes = post_order(fragment.root);
    std::ranges::reverse(nodes);
    for (const NodePtr& node : nodes) {
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        ++readers_[node->inputs[i].get()];
        if (i > 0 || shows_order(*node, order_shows_.contains(node.get()))) order_shows_.insert(node->inputs[i].get());
      }
    }
  }

  RelationPtr relation_of(const NodePtr& node) {
    if (is_kept(node)) return leaf(node).relation;
    return computed(node);
  }

 private:
  /// One SELECT in the making. Its Inputs' slots are positions in `leaves`.
  struct Cut {
    struct Leaf {
      NodePtr node;
      bool ordered = false;
    };
    std::vector<Leaf> leaves;
    std::map<const Node*, NodePtr> known;
    std::map<const Node*, double> small;  ///< The leaves that a join should broadcast, with the bytes of a row.
  };

  /// Spark would compute it again for each reader.
  bool is_kept(const NodePtr& node) { return readers_[node.get()] > 1 && !may_repeat(node); }
  static bool is_leaf(const Node& node) { return node.is<Input>() || is_scan(node) || is_function(node); }

  RelationPtr computed(const NodePtr& node) {
    if (is_function(*node)) return source_.function(node, [this](const NodePtr& below) { return relation_of(below); });
    Cut cut;
    const NodePtr root = is_leaf(*node) ? cut_off(node, cut) : rebuilt(node, cut);
    if (const auto* input = root->as<Input>(); input != nullptr && have_same_columns(input->columns, root->columns)) {
      return leaf(cut.leaves[0].node).relation;
    }
    SparkRelation::Query query;
    std::vector<std::string> names;
    for (const auto& [below, ordered] : cut.leaves) {
      names.push_back(new_name());
      query.named[names.back()] = hinted(below, cut);
    }
    const WriteOptions options{.input = [&](const Input& input) { return names[input.slot]; },
                               .is_ordered = [&](const Input& input) { return cut.leaves[input.slot].ordered; },
                               .numbered_outputs = true};
    query.text = write_sql(root, dialect_, options).sql;
    return make_relation(std::move(query));
  }

  NodePtr cut_below(const NodePtr& node, Cut& cut) {
    NodePtr& known = cut.known[node.get()];
    if (!known) known = is_leaf(*node) || is_kept(node) ? cut_off(node, cut) : rebuilt(node, cut);
    return known;
  }

  NodePtr rebuilt(const NodePtr& node, Cut& cut) {
    Nodes inputs;
    for (const NodePtr& input : node->inputs) inputs.push_back(cut_below(input, cut));
    if (node->is<Join>()) note_small_side(*node, cut);
    return make_node(node->op, std::move(inputs), node->columns);
  }

  NodePtr cut_off(const NodePtr& node, Cut& cut) {
    const size_t slot = cut.leaves.size();
    const auto* input = node->as<Input>();
    cut.leaves.push_back({node, is_in_order(*node)});
    if (input != nullptr) return make_node(Input{slot, input->columns}, {}, node->columns);
    if (is_kept(node) || is_function(*node)) return make_node(Input{slot, node->columns});
    return without_scan(*node, slot);
  }

  /// As is_ordered(), which cannot see into an Input.
  bool is_in_order(const Node& node) const {
    if (const auto* input = node.as<Input>()) return fragment_.inputs[input->slot].ordered;
    if (is_ordered(node)) return true;
    const auto* extension = node.as<Extension>();
    const bool keeps = extension != nullptr ? extension->op->order == CustomOperator::Order::Kept
                                            : node.is<Project>() || node.is<Filter>() || node.is<Limit>();
    return keeps && !node.inputs.empty() && is_in_order(*node.inputs[0]);
  }

  const ComposedLeaf& leaf(const NodePtr& node) {
    if (const auto* input = node->as<Input>()) {
      if (!inputs_.contains(input->slot)) inputs_[input->slot] = source_.input(*input);
      return inputs_[input->slot];
    }
    if (const auto known = leaves_.find(node); known != leaves_.end()) return known->second;
    if (is_kept(node)) return leaves_[node] = source_.once(kept_rows_of(node));
    if (is_function(*node)) return leaves_[node] = {computed(node)};
    return leaves_[node] = source_.scan(*node, order_shows_.contains(node.get()));
  }

  /// A copy has no other readers, so it is computed like any node.
  RelationPtr kept_rows_of(const NodePtr& node) {
    if (is_function(*node)) return computed(node);
    const NodePtr& copy = copies_.emplace_back(make_node(node->op, node->inputs, node->columns));
    return computed(copy);
  }

  /// A hint reaches a join through filters and projections.
  void note_small_side(const Node& join, Cut& cut) {
    const std::optional<size_t> side = side_to_broadcast(join, fragment_);
    if (!side) return;
    NodePtr below = join.inputs[*side];
    while (!is_kept(below) && (below->is<Project>() || below->is<Filter>() || below->is<Reuse>()))
      below = below->inputs[0];
    // A hint on shared rows would reach their other joins too.
    if (readers_[below.get()] == 1) cut.small[below.get()] = spark_row_bytes(*join.inputs[*side]);
  }

  RelationPtr hinted(const NodePtr& node, const Cut& cut) {
    const ComposedLeaf& found = leaf(node);
    const auto small = cut.small.find(node.get());
    if (small == cut.small.end() || !found.most_rows || !is_safe_to_broadcast(*found.most_rows * small->second)) {
      return found.relation;
    }
    const std::string name = new_name();
    return make_relation(
        SparkRelation::Query{fmt::format("SELECT /*+ BROADCAST({0}) */ * FROM {0}", name), {{name, found.relation}}});
  }

  std::string new_name() { return fmt::format("dalang_rows{}", ++names_); }

  const Fragment& fragment_;
  const Dialect& dialect_;
  LeafSource& source_;
  std::set<const Node*> order_shows_;
  std::map<const Node*, size_t> readers_;
  std::map<size_t, ComposedLeaf> inputs_;
  std::map<NodePtr, ComposedLeaf> leaves_;
  Nodes copies_;
  size_t names_ = 0;
};

/// Says what each leaf is, in a query that is never run.
class DescribedLeaves final : public LeafSource {
 public:
  ComposedLeaf input(const Input& input) override { return {described(fmt::format("input {}", input.slot + 1))}; }
  ComposedLeaf scan(const Node& node, bool /*ordered*/) override { return {described(describe_scan(node))}; }
  ComposedLeaf once(const RelationPtr& relation) override { return {described("the kept rows", {relation})}; }

  RelationPtr function(const NodePtr& node, const RelationOf& relation_of) override {
    std::vector<RelationPtr> inputs;
    for (const NodePtr& input : node->inputs) inputs.push_back(relation_of(input));
    return described("the function " + printable(node->as<Extension>()->op->name), inputs);
  }

 private:
  RelationPtr described(const std::string& what, const std::vector<RelationPtr>& inputs = {}) {
    SparkRelation::Query query;
    std::vector<std::string> names;
    for (const RelationPtr& input : inputs) {
      names.push_back(fmt::format("dalang_step{}", ++names_));
      query.named[names.back()] = input;
    }
    query.text = names.empty() ? what : fmt::format("{} of {}", what, join(names, ", "));
    return make_relation(std::move(query));
  }

  size_t names_ = 0;
};

void add_lines(const SparkRelation& relation, std::map<const SparkRelation*, std::string>& seen, std::string& text) {
  for (const auto& [name, below] : std::get<SparkRelation::Query>(relation.what).named) {
    const auto [first, is_new] = seen.emplace(below.get(), name);
    if (is_new) add_lines(*below, seen, text);
    text += fmt::format("{} = {}\n", name, is_new ? std::get<SparkRelation::Query>(below->what).text : first->second);
  }
}

}  // namespace

RelationPtr compose(const Fragment& fragment, const Dialect& dialect, LeafSource& leaves) {
  return Composer(fragment, dialect, leaves).relation_of(fragment.root);
}

std::string composed_text(const Fragment& fragment, const Dialect& dialect) {
  DescribedLeaves leaves;
  const RelationPtr root = compose(fragment, dialect, leaves);
  std::map<const SparkRelation*, std::string> seen;
  std::string text;
  add_lines(*root, seen, text);
  return text + std::get<SparkRelation::Query>(root->what).text;
}

bool may_repeat(const NodePtr& shared) {
  return std::ranges::all_of(post_order(shared), [](const NodePtr& node) {
    bool varies = false;
    for_each_expr(node->op, [&](const ExprPtr& expr) { varies |= is_volatile(*expr); });
    return !varies && (is_scan(*node) || node->is<Input>() || node->is<Values>() || node->is<Filter>() ||
                       node->is<Project>() || node->is<Reuse>());
  });
}

NodePtr without_scan(const Node& scan, size_t slot) {
  const auto* table = scan.as<Scan>();
  Input input{slot, defined_columns(scan.op)};
  if (table == nullptr || table->filters.empty()) return make_node(std::move(input), {}, scan.columns);
  return make_node(Filter{table->filters}, {make_node(std::move(input))}, scan.columns);
}

}  // namespace dalang::spark
