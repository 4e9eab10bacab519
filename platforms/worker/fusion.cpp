#include "dalang/worker/fusion.h"

#include <fmt/format.h>

#include <algorithm>

namespace dalang::worker {
namespace {

std::vector<Field> or_one_flag(const std::vector<Field>& fields) {
  return fields.empty() ? channel_fields({}) : fields;
}

Link link_of(const Extension& extension, const Function& function) {
  std::vector<Field> output = extension.op->fields;
  if (function.positions) output.pop_back();
  Link link{function.call, input_fields(extension, function, 0), or_one_flag(output)};
  Call& call = link.call;
  if (call.label.empty()) call.label = extension.op->name;
  if (!extension.hints.name.empty()) call.label = fmt::format("{} \"{}\"", call.label, extension.hints.name);
  call.broadcasts = extension.sources.size() - 1;
  return link;
}

}  // namespace

bool FusedFunctions::keeps_order() const {
  return std::ranges::none_of(
      nodes, [](const Node* node) { return node->as<Extension>()->op->order == CustomOperator::Order::None; });
}

std::vector<Call> FusedFunctions::calls() const {
  std::vector<Call> calls;
  for (const Link& link : links) calls.push_back(link.call);
  return calls;
}

const Function* Fusion::function_of(const Node& node) const {
  const auto* extension = node.as<Extension>();
  if (extension == nullptr || node.inputs.empty()) return nullptr;
  return extension->op->find<Function>(
      [&](const Function& function) { return host_.empty() ? function.program != nullptr : function.host == host_; });
}

bool Fusion::joins_input(const Node& node) const {
  const Function* function = function_of(node);
  const Function* before = function != nullptr ? function_of(*node.inputs[0]) : nullptr;
  if (before == nullptr || function->whole_runs || before->positions) return false;
  if (host_.empty() && !is_same_program(*function->program, *before->program)) return false;
  // Within a chain, nothing picks or renames columns.
  const Extension& taker = *node.as<Extension>();
  const Extension& giver = *node.inputs[0]->as<Extension>();
  const auto id_of = [](const ExprPtr& ref) { return ref->as<ColumnRef>()->id; };
  return std::ranges::equal(taker.sources[0], giver.columns, {}, id_of, &Column::id) &&
         std::ranges::equal(input_fields(taker, *function, 0), or_one_flag(giver.op->fields), {}, &Field::name,
                            &Field::name);
}

FusedFunctions Fusion::chain_ending_at(const Node& last) const {
  FusedFunctions fused{{&last}};
  while (joins_input(*fused.nodes.back())) fused.nodes.push_back(fused.nodes.back()->inputs[0].get());
  std::ranges::reverse(fused.nodes);
  for (const Node* node : fused.nodes) {
    fused.functions.push_back(function_of(*node));
    fused.links.push_back(link_of(*node->as<Extension>(), *fused.functions.back()));
  }
  return fused;
}

std::vector<FusedFunctions> Fusion::chains(const NodePtr& root) const {
  const Nodes nodes = post_order(root);
  std::set<const Node*> inner;
  for (const NodePtr& node : nodes) {
    if (joins_input(*node)) inner.insert(node->inputs[0].get());
  }
  std::vector<FusedFunctions> chains;
  for (const NodePtr& node : nodes) {
    if (function_of(*node) != nullptr && !inner.contains(node.get())) chains.push_back(chain_ending_at(*node));
  }
  return chains;
}

void RowTimes::learn(const NodePtr& node, Estimates& estimates) {
  if (const auto measured = estimates.call_ns(node)) measured_ns_[node->as<Extension>()->op.get()] = *measured;
}

double RowTimes::ns(const Node& node, const Function& function) const {
  const Extension& extension = *node.as<Extension>();
  if (extension.hints.cost_ns) return *extension.hints.cost_ns;
  const auto measured = measured_ns_.find(extension.op.get());
  return measured != measured_ns_.end() ? measured->second : function.cost_ns;
}

void RowVersions::begin_run(const StageIo& io) {
  ++runs_;
  changed_in_.resize(io.inputs.size());
  for (size_t slot = 0; slot < changed_in_.size(); ++slot) {
    if (slot >= io.unchanged.size() || !io.unchanged[slot]) changed_in_[slot] = runs_;
  }
}

uint64_t RowVersions::of(const NodePtr& source) const {
  uint64_t version = 1;
  for (const NodePtr& node : post_order(source)) {
    if (const auto* input = node->as<Input>()) version = std::max(version, changed_in_[input->slot]);
    if (node->is<Extension>() && node->as<Extension>()->op->is_volatile) return runs_;
  }
  return version;
}

bool is_same_program(const Program& a, const Program& b) {
  return &a == &b || (a.command == b.command && a.environment == b.environment &&
                      a.cluster_command == b.cluster_command && a.files == b.files);
}

std::vector<Field> input_fields(const Extension& extension, const Function& function, size_t input) {
  const Exprs& refs = extension.sources[input];
  const bool is_named = input < function.inputs.size() && function.inputs[input].size() == refs.size();
  std::vector<Field> fields;
  for (size_t i = 0; i < refs.size(); ++i) {
    fields.push_back({is_named ? function.inputs[input][i].name : refs[i]->as<ColumnRef>()->name, refs[i]->type});
  }
  return or_one_flag(fields);
}

void add_figures(const FunctionFigures& some, FunctionFigures& total) {
  // A worker may report anything.
  const auto sum = [](int64_t a, int64_t b) { return a + std::min(b, INT64_MAX / 1024 - a); };
  total = {sum(total.rows_in, some.rows_in), sum(total.rows_out, some.rows_out), total.ns + some.ns};
}

}  // namespace dalang::worker
