// An engine needs to know only functions, and sorts, unions and joins of bytes, to run every operator of a dataset.
#include "dataflow/worker_expansions.h"

#include <algorithm>

#include "dalang/native/draws.h"
#include "dalang/plan/packing.h"
#include "dalang/plan/properties.h"
#include "dataflow/worker_steps.h"

namespace dalang::detail {
namespace {

using enum CustomOperator::Order;
using Estimate = decltype(CustomOperator::estimate);

/// Packing or unpacking an element of a few fields.
constexpr double kPackingNs = 30;
constexpr int64_t kBlockBytes = 256 << 10;
/// Each pair of blocks is a row of the cross product, whose elements grow with the square of this.
constexpr int64_t kCrossBlockBytes = 16 << 10;
/// A partial result has one element, or a few, for each process.
constexpr Cardinality kPartialResults = {16, 0, 100'000, 0.9};

/// A node, with the columns that its reader takes and the fields that those stand for.
struct StepRows {
  NodePtr node;
  Exprs refs;
  std::vector<Field> fields;

  StepRows only(std::initializer_list<size_t> positions) const {
    StepRows some{node, {}, {}};
    for (const size_t position : positions) {
      some.refs.push_back(refs[position]);
      some.fields.push_back(fields[position]);
    }
    return some;
  }
  /// The same columns of an operator over the node, which passes them on.
  StepRows under(Operator op) const { return {make_node(std::move(op), {node}), refs, fields}; }
};

struct StepSpec {
  const char* step;
  std::string detail;
  Arguments arguments{};
  std::vector<Field> fields{};  ///< None for the last step, which gives the operator's own columns.
  CustomOperator::Order order = None;
  Estimate estimate{};
  bool calls_kernel = false;
  bool whole_runs = false;
  bool positions = false;
  bool is_volatile = false;
};

Field bytes_field(const char* name) { return {name, TypeId::Blob, false}; }
Field number_field(const char* name) { return {name, TypeId::Int64, false}; }

/// Rows of packed elements are priced as the elements, since their bytes are what costs. They may be far fewer.
Cardinality as_packed(const Cardinality& elements) {
  return {elements.expected, 0, elements.high, elements.confidence};
}

/// Expands one Extension.
class StepPlanner {
 public:
  StepPlanner(const NodePtr& node, ColumnFactory& columns, std::shared_ptr<const std::string> payload, SortRule rule)
      : node_(node),
        extension_(*node->as<Extension>()),
        kernel_(*extension_.op->find<native::Kernel>()),
        columns_(columns),
        payload_(std::move(payload)),
        rule_(rule) {}

  NodePtr expand() {
    return std::visit([this](const auto& body) { return expand(body); }, kernel_.body);
  }

 private:
  /// Sources and Transforms have no steps.
  NodePtr expand(const auto& /*body*/) { return nullptr; }

  NodePtr expand(const native::Accumulate& body) {
    if (!body.make_partial && body.hashers.empty()) return all_at_once();
    if (!body.make_partial) return shuffle({}, broadcasts(), {});
    std::vector<StepRows> for_partial;
    std::vector<StepRows> for_final;
    for (const StepRows& rows : broadcasts()) {
      for_partial.push_back(reuse(rows, is_ordered(*rows.node)));
      for_final.push_back(reuse(rows, is_ordered(*rows.node)));
    }
    const auto few = [](const std::vector<Cardinality>& /*in*/) { return kPartialResults; };
    return shuffle(for_partial, for_final, body.hashers.empty() ? Estimate(few) : extension_.op->estimate);
  }

  NodePtr expand(const native::Match& body) {
    if (body.hash_left != nullptr) return shuffle({}, {}, {});
    const StepRows left = blocks(input(0), kCrossBlockBytes, false).only({1});
    const StepRows right = blocks(input(1), kCrossBlockBytes, false).only({1});
    const StepRows pairs{make_join(JoinKind::Inner, {}, left.node, right.node),
                         {left.refs[0], right.refs[0]},
                         {bytes_field("left"), bytes_field("right")}};
    return add({.step = worker_step::kCross, .detail = "of blocks", .calls_kernel = true}, {pairs}).node;
  }

  NodePtr expand(const native::Arrange& /*body*/) {
    const StepRows keyed = sort_keys({{"key_fields", rule_.key_fields}});
    return unpack(keyed.under(Sort{{{keyed.refs[0], rule_.descending}, {keyed.refs[2]}}, std::nullopt}).only({1}));
  }

  NodePtr expand(const native::Take& body) {
    const StepRows first = sort_keys({{"key_fields", 0}, {"most", body.count}});
    return unpack(first.under(Sort{{{first.refs[2]}}, Limit{body.count}}).only({1}));
  }

  NodePtr expand(const native::Concatenate& /*body*/) {
    std::vector<StepRows> sides;
    for (size_t i = 0; i < node_->inputs.size(); ++i) {
      const Column side = columns_.make("side", TypeId::Int64);
      const ExprPtr number = make_literal(static_cast<Int128>(i), side.type);
      StepRows& rows = sides.emplace_back(blocks(input(i), kBlockBytes, true).only({1, 2}));
      rows = rows.under(Project{{{side, number}}});
      rows.refs.push_back(make_ref(side));
      rows.fields.push_back(number_field("side"));
    }
    const StepRows all = unite(sides);
    return unpack(all.under(Sort{{{all.refs[2]}, {all.refs[1]}}, std::nullopt}).only({0}));
  }

  NodePtr expand(const native::Number& /*body*/) {
    const bool as_struct = kernel_.inputs[0]->shape != ElementType::Shape::Single;
    return by_position(worker_step::kNumber, {{"as_struct", as_struct}});
  }

  NodePtr expand(const native::Draw& body) {
    if (body.method == native::Draw::Method::Bernoulli && !body.seed) {
      StepSpec toss{worker_step::kToss, extension_.op->detail, {{"fraction", body.fraction}}, {}, Kept};
      toss.is_volatile = true;
      return add(toss, with(input(0), broadcasts())).node;
    }
    // All processes must draw the same positions. Each job is planned anew, and so gets a new seed.
    const auto seed = static_cast<int64_t>(body.seed ? *body.seed : native::any_seed());
    return by_position(
        worker_step::kDraw,
        {{"method", static_cast<int>(body.method)}, {"fraction", body.fraction}, {"size", body.size}, {"seed", seed}});
  }

  NodePtr expand(const native::Count& /*body*/) {
    const auto few = [](const std::vector<Cardinality>& /*in*/) { return kPartialResults; };
    std::vector<StepRows> parts;
    for (const StepRows& rows : branches(input(0))) {
      parts.push_back(add({worker_step::kCount, "in part", {}, {number_field("count")}, None, few}, {rows}));
    }
    const StepRows counts = unite(parts);
    const Column sum = columns_.make("sum", TypeId::Int128);
    const Column& total = extension_.columns[0];
    const ExprPtr or_zero =
        make_call("coalesce", total.type, {make_cast(make_ref(sum), total.type), make_literal(Int128{0}, total.type)});
    return make_node(Project{{{total, or_zero}}},
                     {make_node(Aggregate{.calls = {{sum, "sum", counts.refs}}}, {counts.node})});
  }

  /// Brings equal keys together. Without keys, all partial results meet in one process; if there are none, nothing
  /// is drained, which suits reduce and top_k.
  NodePtr shuffle(const std::vector<StepRows>& for_partial, const std::vector<StepRows>& for_final,
                  const Estimate& partial_estimate) {
    std::vector<StepRows> parts;
    for (size_t side = 0; side + kernel_.broadcasts < node_->inputs.size(); ++side) {
      const StepSpec spread{.step = worker_step::kSpread,
                            .detail = partial_estimate ? "in part" : "keys",
                            .arguments = {{"side", side}},
                            .fields = {bytes_field("key"), bytes_field("rows")},
                            .estimate = partial_estimate,
                            .calls_kernel = true};
      // Each further branch would need readers of its own for the broadcasts.
      for (const StepRows& rows : for_partial.empty() ? branches(input(side)) : std::vector{input(side)}) {
        parts.push_back(add(spread, with(rows, for_partial)));
      }
    }
    const StepRows all = unite(parts);
    const StepSpec gather{.step = worker_step::kGather,
                          .detail = extension_.op->detail,
                          .order = extension_.op->order,
                          .calls_kernel = true,
                          .whole_runs = true};
    return add(gather, with(all.under(Sort{{{all.refs[0]}}, std::nullopt}), for_final)).node;
  }

  /// The input must fit in one process anyway. As a broadcast it keeps its order, and may be empty.
  NodePtr all_at_once() {
    const Column flag = columns_.make("once", TypeId::Boolean);
    const StepRows once{make_node(Values{{flag}, {{make_boolean(true)}}}), {make_ref(flag)}, {{flag.name, flag.type}}};
    const StepSpec whole{.step = worker_step::kWhole, .detail = extension_.op->detail, .calls_kernel = true};
    return add(whole, with(once, with(input(0), broadcasts()))).node;
  }

  /// Each process is told the size of every block, and so knows where its own begin. The elements stay where they are.
  NodePtr by_position(const char* step, Arguments arguments) {
    const StepRows all = blocks(input(0), kBlockBytes, true);
    const StepSpec spec{step, extension_.op->detail, std::move(arguments), {}, Kept};
    return add(spec, with(reuse(all, true), with(reuse(all.only({0, 2}), false), broadcasts()))).node;
  }

  /// (count, rows), and then a position if the order matters.
  StepRows blocks(const StepRows& elements, int64_t bytes, bool in_order) {
    StepSpec spec{worker_step::kBlocks, "to blocks", {{"bytes", bytes}}, {number_field("count"), bytes_field("rows")}};
    spec.order = in_order ? Fixed : None;
    spec.positions = in_order;
    return add(spec, {elements});
  }

  /// (key, rows, position)
  StepRows sort_keys(Arguments arguments) {
    StepSpec spec{
        worker_step::kSortKeys, "keys", std::move(arguments), {bytes_field("key"), bytes_field("rows")}, Fixed};
    spec.estimate = extension_.op->estimate;
    spec.positions = true;
    return add(spec, {input(0)});
  }

  NodePtr unpack(const StepRows& rows) {
    return add({worker_step::kUnpack, extension_.op->detail, {}, {}, Kept}, {rows}).node;
  }

  StepRows input(size_t index) const {
    return {node_->inputs[index], extension_.sources[index], kernel_.inputs[index]->fields};
  }

  std::vector<StepRows> broadcasts() const {
    std::vector<StepRows> all;
    for (size_t i = node_->inputs.size() - kernel_.broadcasts; i < node_->inputs.size(); ++i) all.push_back(input(i));
    return all;
  }

  static std::vector<StepRows> with(StepRows first, std::vector<StepRows> others) {
    others.insert(others.begin(), std::move(first));
    return others;
  }

  /// The inputs of a union_all, or else the rows themselves. A reader that needs no order spares the union its sort.
  static std::vector<StepRows> branches(const StepRows& rows) {
    const auto* both = rows.node->as<Extension>();
    const auto* kernel = both != nullptr ? both->op->find<native::Kernel>() : nullptr;
    const auto id_of = [](const ExprPtr& ref) { return ref->as<ColumnRef>()->id; };
    if (kernel == nullptr || !std::holds_alternative<native::Concatenate>(kernel->body) ||
        !both->hints.platforms.empty() || !std::ranges::equal(rows.refs, both->columns, {}, id_of, &Column::id)) {
      return {rows};
    }
    std::vector<StepRows> all;
    for (size_t i = 0; i < both->sources.size(); ++i) {
      std::ranges::move(branches({rows.node->inputs[i], both->sources[i], both->op->fields}), std::back_inserter(all));
    }
    return all;
  }

  std::vector<Column> new_columns(const std::vector<Field>& fields) {
    std::vector<Column> made;
    for (const Field& field : fields) made.push_back(columns_.make(field.name, field.type));
    return made;
  }

  StepRows unite(const std::vector<StepRows>& parts) {
    if (parts.size() == 1) return parts[0];
    SetOperation all{.columns = new_columns(parts[0].fields)};
    Nodes inputs;
    for (const StepRows& part : parts) {
      all.sources.push_back(part.refs);
      inputs.push_back(part.node);
    }
    const Exprs refs = make_refs(all.columns);
    return {make_node(std::move(all), std::move(inputs)), refs, parts[0].fields};
  }

  StepRows reuse(const StepRows& rows, bool ordered) {
    const std::vector<Column> made = new_columns(rows.fields);
    Reuse reader{.ordered = ordered};
    for (size_t i = 0; i < made.size(); ++i) reader.columns.push_back({made[i], rows.refs[i]});
    return {make_node(std::move(reader), {rows.node}), make_refs(made), rows.fields};
  }

  worker::Function function_of(const StepSpec& spec, const std::vector<StepRows>& inputs) const {
    worker::Function function = function_in_copy(extension_.op->name, spec.calls_kernel ? payload_ : nullptr);
    function.call.arguments = spec.arguments;
    function.call.arguments[worker_step::kArgument] = spec.step;
    function.call.broadcasts = inputs.size() - 1;
    for (const StepRows& rows : inputs) function.inputs.push_back(rows.fields);
    function.cost_ns = spec.calls_kernel ? function.cost_ns + kernel_.cost_ns : kPackingNs;
    function.whole_runs = spec.whole_runs;
    function.positions = spec.positions;
    return function;
  }

  StepRows add(const StepSpec& spec, const std::vector<StepRows>& inputs) {
    const bool is_last = spec.fields.empty();
    CustomOperator op{.name = extension_.op->name,
                      .detail = spec.detail,
                      .fields = is_last ? extension_.op->fields : spec.fields,
                      .order = spec.order,
                      .is_volatile = spec.is_volatile};
    if (spec.positions) op.fields.push_back(number_field("position"));
    op.estimate = [own = spec.estimate](const std::vector<Cardinality>& in) {
      return as_packed(own ? own(in) : in[0]);
    };
    op.add(function_of(spec, inputs));
    op.add(Packing{});

    Extension made{.columns = is_last ? extension_.columns : new_columns(op.fields), .hints = extension_.hints};
    made.hints.selectivity.reset();
    if (!spec.calls_kernel) made.hints.cost_ns.reset();
    Nodes nodes;
    for (const StepRows& rows : inputs) {
      made.sources.push_back(rows.refs);
      nodes.push_back(rows.node);
    }
    StepRows rows{nullptr, make_refs(made.columns), op.fields};
    made.op = std::make_shared<const CustomOperator>(std::move(op));
    rows.node = make_node(std::move(made), std::move(nodes));
    return rows;
  }

  const NodePtr& node_;
  const Extension& extension_;
  const native::Kernel& kernel_;
  ColumnFactory& columns_;
  std::shared_ptr<const std::string> payload_;
  SortRule rule_;
};

}  // namespace

Expansion into_worker_steps(std::shared_ptr<const std::string> payload, SortRule rule) {
  Expansion expansion;
  expansion.expand = [payload = std::move(payload), rule](const NodePtr& node, ColumnFactory& columns) {
    return StepPlanner(node, columns, payload, rule).expand();
  };
  expansion.for_clusters = true;
  return expansion;
}

}  // namespace dalang::detail
