// What the optimizer knows of each operator of a dataset: its order, its rows and its cost.
#include <algorithm>
#include <cmath>

#include "dalang/dataflow/operators.h"
#include "dalang/error.h"

namespace dalang::detail {
namespace {

using Inputs = std::vector<Cardinality>;
using enum CustomOperator::Order;

/// Nothing tells what a function or a key does to the rows, so each such guess lowers the confidence this much.
constexpr double kGuess = 0.7;

Cardinality as_many(const Inputs& in) { return in[0]; }
Cardinality one(const Inputs& /*in*/) { return Cardinality::exact(1); }
Cardinality at_most_one(const Inputs& /*in*/) { return {1, 0, 1, 1}; }
Cardinality some(const Inputs& in) { return {in[0].expected / 2, 0, in[0].high, in[0].confidence}; }
Cardinality several(const Inputs& in) { return {in[0].expected * 4, 0, in[0].high * 100, in[0].confidence * kGuess}; }

Cardinality sum(const Inputs& in) {
  return {in[0].expected + in[1].expected, in[0].low + in[1].low, in[0].high + in[1].high,
          std::min(in[0].confidence, in[1].confidence)};
}

Cardinality product(const Inputs& in) {
  return {in[0].expected * in[1].expected, in[0].low * in[1].low, in[0].high * in[1].high,
          std::min(in[0].confidence, in[1].confidence)};
}

/// Keys tend to repeat more in a larger input.
Cardinality groups(const Inputs& in) {
  constexpr double kGrowth = 0.75;
  const double expected = std::min(in[0].expected, std::pow(in[0].expected, kGrowth));
  return {expected, std::min({in[0].low, expected, 1.0}), in[0].high, in[0].confidence};
}

Cardinality groups_of_both(const Inputs& in) { return groups({sum(in)}); }

Cardinality common(const Inputs& in) { return some({in[0].expected < in[1].expected ? in[0] : in[1]}); }

/// As if the smaller side's keys were unique.
Cardinality matches(const Inputs& in) {
  const Cardinality both = sum(in);
  return {std::max(in[0].expected, in[1].expected), 0, both.high * 10, both.confidence * kGuess};
}

struct Traits {
  std::string_view name;
  CustomOperator::Order order;
  Cardinality (*estimate)(const Inputs&);  ///< Null where the operator's arguments tell.
  double cost_ns;
  bool is_volatile = false;
};

// A source's order is not Fixed: `native` keeps it anyway, and a database could then never be sent its rows.
constexpr Traits kOperators[] = {
    {"collection", None, nullptr, 0.1}, {"read_text", None, nullptr, 30},       {"map", Kept, as_many, 1},
    {"flat_map", Kept, several, 4},     {"map_partitions", Kept, as_many, 3},   {"filter", Kept, some, 1},
    {"key_by", Kept, as_many, 2},       {"map_values", Kept, as_many, 1},       {"keys", Kept, as_many, 1},
    {"values", Kept, as_many, 1},       {"owned", Kept, as_many, 10},           {"zip_with_id", Kept, as_many, 3, true},
    {"limit", Kept, nullptr, 0.1},      {"sample", Kept, nullptr, 1, true},     {"sort", Fixed, as_many, 100},
    {"sort_by", Fixed, as_many, 100},   {"top_k", Fixed, nullptr, 2},           {"count", None, one, 0.1},
    {"reduce", None, at_most_one, 1},   {"reduce_by_key", None, groups, 12},    {"group", None, one, 3},
    {"group_by_key", None, groups, 40}, {"co_group", None, groups_of_both, 40}, {"join", None, matches, 20},
    {"left_join", None, matches, 20},   {"right_join", None, matches, 20},      {"full_join", None, matches, 20},
    {"semi_join", None, some, 12},      {"anti_join", None, some, 12},          {"cartesian", None, product, 2},
    {"distinct", None, groups, 12},     {"union_all", None, sum, 0.1},          {"intersect", None, common, 25},
    {"difference", None, some, 25},     {"condition", None, at_most_one, 3},
};

}  // namespace

native::Kernel make_kernel(KernelBody body, ElementTypes inputs, const ElementType& output) {
  native::Kernel kernel;
  kernel.body = std::move(body);
  kernel.inputs = inputs;
  kernel.output = &output;
  return kernel;
}

native::Kernel with_function(native::Kernel kernel, ElementTypes arguments) {
  kernel.calls_function = true;
  for (const ElementType* type : arguments) {
    if (type == nullptr) continue;
    kernel.inputs.push_back(type);
    ++kernel.broadcasts;
  }
  return kernel;
}

CustomOperator make_operator(std::string_view name, native::Kernel kernel) {
  const Traits* traits = std::ranges::find(kOperators, name, &Traits::name);
  if (traits == std::end(kOperators)) throw InternalError("datasets have no operator " + std::string(name));
  CustomOperator op{.name = std::string(name),
                    .fields = kernel.output->fields,
                    .estimate = traits->estimate,
                    .order = traits->order,
                    .is_volatile = traits->is_volatile};
  kernel.cost_ns = traits->cost_ns;
  op.add(std::move(kernel));
  return op;
}

}  // namespace dalang::detail
