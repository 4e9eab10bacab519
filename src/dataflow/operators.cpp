// The steps of the datasets' operators.
#include "dalang/dataflow/operators.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/dataset.h"
#include "dalang/text.h"
#include "dataflow/expansions.h"
#include "dataflow/worker_copies.h"
#include "program/steps.h"

namespace dalang {
namespace {

void check_size(std::string_view what, int64_t size) {
  if (size < 0) throw UsageError(fmt::format("{} must not be negative, and is {}", what, size));
}

}  // namespace

Sample Sample::bernoulli(double probability) {
  if (!(probability >= 0 && probability <= 1)) {
    throw UsageError(fmt::format("a sample's probability must be from 0 to 1, and is {}", probability));
  }
  return Sample({.method = native::Draw::Method::Bernoulli, .fraction = probability});
}

Sample Sample::reservoir(int64_t size) {
  check_size("a sample's size", size);
  return Sample({.method = native::Draw::Method::Reservoir, .size = size});
}

Sample Sample::fixed(int64_t size) {
  check_size("a sample's size", size);
  return Sample({.method = native::Draw::Method::Fixed, .size = size});
}

namespace detail {
namespace {

/// `form` is the step as JSON stores it.
Flow add_step(CustomOperator op, Step form, const std::vector<Flow>& inputs, SortRule rule = {}) {
  offer_to_workers(op, rule);
  form.custom = std::make_shared<const CustomOperator>(std::move(op));
  return steps::add(std::move(form), inputs);
}

CustomOperator from_recipe(std::string_view name, const KernelRecipe& recipe, std::string payload = "") {
  CustomOperator op = make_operator(name, recipe.make(payload));
  op.add(PortableFunction(recipe, std::move(payload)));
  return op;
}

bool has_text(const Type& type) { return type == TypeId::Text || std::ranges::any_of(type.children(), has_text); }

/// Whether SQL can take the elements. The program's own strings may hold any bytes.
bool fit_sql(const std::vector<Flow>& inputs, const ElementType& type) {
  return std::ranges::none_of(type.fields, has_text, &Field::type) || !comes_from_native(inputs);
}

auto at_most(int64_t count) {
  return [most = static_cast<double>(count)](const std::vector<Cardinality>& in) {
    return Cardinality{std::min(in[0].expected, most), std::min(in[0].low, most), std::min(in[0].high, most),
                       in[0].confidence};
  };
}

/// Whether the type is a struct column when it is part of a pair.
bool is_packed(const ElementType& type) { return type.shape != ElementType::Shape::Single; }

/// The `select` that makes the fields of `type` from a pair's column of that type.
Step unpacking(std::string_view column, const ElementType& type) {
  std::vector<std::string> expressions;
  for (const auto& field : type.fields) {
    const std::string value = is_packed(type)
                                  ? fmt::format("struct_extract({}, {})", quote_name(column), quote_text(field.name))
                                  : quote_name(column);
    expressions.push_back(value + " AS " + quote_name(field.name));
  }
  return {.op = "select", .arguments = {{"expressions", expressions}}};
}

Step form_of(std::string_view name, const native::Kernel& kernel) {
  if (name == "keys") return unpacking("first", *kernel.output);
  if (name == "values") return unpacking("second", *kernel.output);
  Step step{.op = std::string(name)};
  if (name == "owned") {
    std::vector<std::string> names;
    for (const auto& field : kernel.output->fields) names.push_back(field.name);
    step = {.op = "rename", .arguments = {{"names", names}}};
  } else if (name == "zip_with_id") {
    step.arguments["packed"] = is_packed(*kernel.inputs[0]);
  } else if (name == "cartesian") {
    step.arguments["packed"] = Argument::List{is_packed(*kernel.inputs[0]), is_packed(*kernel.inputs[1])};
  } else if (name != "distinct" && name != "intersect" && name != "difference") {
    return {};  // Groups and joins have no form in JSON.
  }
  return step;
}

/// The keys that sort a type's columns as its elements sort.
std::vector<std::string> sort_keys(const ElementType& type, bool descending) {
  std::vector<std::string> keys;
  for (const auto& field : type.fields)
    keys.push_back(quote_name(field.name) + (descending ? " DESC NULLS FIRST" : ""));
  return keys;
}

}  // namespace

Flow add_operator(CustomOperator op, const std::vector<Flow>& inputs) { return add_step(std::move(op), {}, inputs); }

std::shared_ptr<const TopSpec> top_spec(std::string_view payload) {
  const bool descending = payload.starts_with('-');
  return std::make_shared<const TopSpec>(TopSpec{std::stoull(std::string(payload.substr(1))), descending});
}

Flow add_collection(std::shared_ptr<ContextState> context, const ElementType& type, native::Collection collection) {
  const auto rows = static_cast<double>(collection.elements.size);
  CustomOperator op = make_operator("collection", make_kernel(std::move(collection), {}, type));
  op.detail = type.name;
  op.estimate = [rows](const std::vector<Cardinality>&) { return Cardinality::exact(rows); };
  return {std::move(context), steps::make({.custom = std::make_shared<const CustomOperator>(std::move(op))})};
}

Flow add_named(std::string_view name, const KernelRecipe& recipe, const std::vector<Flow>& inputs) {
  CustomOperator op = from_recipe(name, recipe);
  const native::Kernel& kernel = *op.find<native::Kernel>();
  Step form = form_of(name, kernel);
  const bool expands = !form.op.empty() && fit_sql(inputs, *kernel.output);
  if (expands && name == "distinct") op.add(as_distinct());
  if (expands && name == "intersect") op.add(as_set_operation(SetOperation::Kind::Intersect));
  if (expands && name == "difference") op.add(as_set_operation(SetOperation::Kind::Except));
  return add_step(std::move(op), std::move(form), inputs);
}

Flow add_numbering(native::Kernel kernel, const Flow& input) {
  Step form = form_of("zip_with_id", kernel);
  return add_step(make_operator("zip_with_id", std::move(kernel)), std::move(form), {input});
}

Flow add_sort(std::string_view name, native::Kernel kernel, const Flow& input, bool descending) {
  Step form;
  if (name == "sort") form = {.op = "sort", .arguments = {{"keys", sort_keys(*kernel.output, descending)}}};
  const SortRule rule{name == "sort" ? kernel.output->fields.size() : 1, descending};
  CustomOperator op = make_operator(name, std::move(kernel));
  if (descending) op.detail = "descending";
  return add_step(std::move(op), std::move(form), {input}, rule);
}

Flow add_top_k(const KernelRecipe& recipe, const Flow& input, int64_t count, bool descending, bool by_key) {
  check_size("top_k's count", count);
  CustomOperator op = from_recipe("top_k", recipe, fmt::format("{}{}", descending ? '-' : '+', count));
  Step form;
  if (!by_key) {
    const ElementType& type = *op.find<native::Kernel>()->output;
    const std::string text =
        fmt::format("FROM elements ORDER BY {} LIMIT {}", dalang::join(sort_keys(type, descending), ", "), count);
    form = {.op = "sql", .arguments = {{"text", text}, {"names", std::vector{"elements"}}}};
  }
  op.detail = fmt::format("{} {}", count, descending ? "greatest" : "least");
  op.estimate = at_most(count);
  return add_step(std::move(op), std::move(form), {input});
}

Flow add_limit(const Flow& input, const ElementType& type, int64_t count) {
  check_size("limit's count", count);
  CustomOperator op = make_operator("limit", make_kernel(native::Take{count}, {&type}, type));
  op.detail = std::to_string(count);
  op.estimate = at_most(count);
  if (!comes_from_native({input})) op.add(as_limit(count));
  return add_step(std::move(op), {.op = "limit", .arguments = {{"count", count}}}, {input});
}

Flow add_sample(const Flow& input, const ElementType& type, const native::Draw& draw) {
  native::Kernel kernel = make_kernel(draw, {&type}, type);
  std::vector<Flow> inputs = {input};
  for (Flow& iteration : steps::open_iterations()) {
    // A body may run a job of another context while it is built.
    if (iteration.context != input.context) continue;
    inputs.push_back(std::move(iteration));
    kernel.inputs.push_back(&element_type<int64_t>());
    ++kernel.broadcasts;
  }

  constexpr std::array kMethods = {"bernoulli", "reservoir", "fixed"};
  const char* method = kMethods.at(static_cast<size_t>(draw.method));
  Step form{.op = "sample", .arguments = {{"method", method}}};
  if (draw.seed) form.arguments["seed"] = static_cast<int64_t>(*draw.seed);
  CustomOperator op = make_operator("sample", std::move(kernel));
  if (draw.method == native::Draw::Method::Bernoulli) {
    form.arguments["fraction"] = draw.fraction;
    op.detail = fmt::format("{} {}", method, draw.fraction);
    op.estimate = [share = draw.fraction](const std::vector<Cardinality>& in) {
      return Cardinality{in[0].expected * share, in[0].low * share / 2, in[0].high * std::min(1.0, share * 2),
                         in[0].confidence};
    };
  } else {
    form.arguments["size"] = draw.size;
    op.detail = fmt::format("{} {}", method, draw.size);
    op.estimate = at_most(draw.size);
  }
  return add_step(std::move(op), std::move(form), inputs);
}

Flow add_count(const Flow& input, const ElementType& type) {
  CustomOperator op = make_operator("count", make_kernel(native::Count{}, {&type}, element_type<int64_t>()));
  if (fit_sql({input}, type)) op.add(as_count());
  return add_step(std::move(op), {.op = "count"}, {input});
}

Flow add_union(const Flow& first, const Flow& second, const ElementType& type) {
  CustomOperator op = make_operator("union_all", make_kernel(native::Concatenate{}, {&type, &type}, type));
  if (!comes_from_native({first, second})) op.add(as_set_operation(SetOperation::Kind::Union));
  return add_step(std::move(op), {.op = "union"}, {first, second});
}

Flow rename(const Flow& input, const std::vector<std::string>& names) {
  return steps::add({.op = "rename", .arguments = {{"names", names}}}, {input});
}

Flow open_guard(const Flow& flow) {
  return collection(flow.context, std::make_shared<const std::vector<int64_t>>(1)).flow();
}

}  // namespace detail
}  // namespace dalang
