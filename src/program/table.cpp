#include "dalang/table.h"

#include <fmt/format.h>

#include "dalang/dataflow/subsets.h"
#include "dalang/text.h"
#include "program/steps.h"

namespace dalang {
namespace {

std::vector<std::string> texts_of(const ListOf<SelectItem>& items) {
  std::vector<std::string> texts;
  for (const auto& item : items.items()) {
    texts.push_back(item.name() ? item.sql() + " AS " + quote_name(*item.name()) : item.sql());
  }
  return texts;
}

Table combine(const Table& left, const Rows& right, std::string op, Arguments arguments = {}) {
  return Table(steps::add({.op = std::move(op), .arguments = std::move(arguments)}, {left.flow(), right.flow()}));
}

Table joined(const Table& left, const Rows& right, const char* kind, Arguments on) {
  on["kind"] = kind;
  return combine(left, right, "join", std::move(on));
}

const char* method_name(native::Draw::Method method) {
  using enum native::Draw::Method;
  return method == Bernoulli ? "bernoulli" : method == Reservoir ? "reservoir" : "fixed";
}

Flow one_row(const std::shared_ptr<ContextState>& context) {
  const std::vector<std::vector<bool>> rows = {{true}};
  const Arguments arguments = {{"names", std::vector{"value"}}, {"types", std::vector{"BOOLEAN"}}, {"rows", rows}};
  return {context, steps::make({.op = "values", .arguments = arguments})};
}

}  // namespace

Table Table::select(const ListOf<SelectItem>& columns) const {
  return apply("select", {{"expressions", texts_of(columns)}});
}

Table Table::with_columns(const ListOf<SelectItem>& columns) const {
  return apply("with_columns", {{"expressions", texts_of(columns)}});
}

Table Table::drop(const ListOf<std::string>& names) const { return apply("drop", {{"names", names.items()}}); }

Table Table::rename(const std::vector<std::pair<std::string, std::string>>& names) const {
  std::vector<std::string> from;
  std::vector<std::string> to;
  for (const auto& [old_name, new_name] : names) {
    from.push_back(old_name);
    to.push_back(new_name);
  }
  return apply("rename", {{"names", to}, {"from", from}});
}

Table Table::rename(const std::string& old_name, const std::string& new_name) const {
  return rename({std::pair(old_name, new_name)});
}

Table Table::with_names(const ListOf<std::string>& names) const { return apply("rename", {{"names", names.items()}}); }

Table Table::zip_with_id(const std::string& name) const { return apply("zip_with_id", {{"name", name}}); }

Table Table::filter(const Expression& condition) const { return apply("filter", {{"condition", condition.sql()}}); }

Table Table::sort(const ListOf<OrderKey>& keys) const {
  std::vector<std::string> texts;
  for (const auto& key : keys.items()) texts.push_back(key.sql());
  return apply("sort", {{"keys", texts}});
}

Table Table::limit(int64_t count, int64_t offset) const {
  if (count < 0 || offset < 0) throw UsageError("a limit's count and offset must not be negative");
  Arguments arguments = {{"count", count}};
  if (offset > 0) arguments["offset"] = offset;
  return apply("limit", std::move(arguments));
}

Table Table::distinct() const { return apply("distinct"); }

Table Table::sample(const Sample& method, std::optional<uint64_t> seed) const {
  const native::Draw& draw = method.draw_;
  Step step{.op = "sample", .arguments = {{"method", method_name(draw.method)}}};
  if (draw.method == native::Draw::Method::Bernoulli) {
    step.arguments["fraction"] = draw.fraction;
  } else {
    step.arguments["size"] = draw.size;
  }
  if (seed) step.arguments["seed"] = static_cast<int64_t>(*seed);
  std::vector<Flow> inputs = steps::open_iterations();
  inputs.insert(inputs.begin(), flow());
  return Table(steps::add(std::move(step), inputs));
}

GroupedTable Table::group_by(const ListOf<SelectItem>& keys) const { return {*this, keys}; }

Table Table::aggregate(const ListOf<SelectItem>& aggregates) const {
  return apply("aggregate", {{"aggregates", texts_of(aggregates)}});
}

Table GroupedTable::aggregate(const ListOf<SelectItem>& aggregates) const {
  return table_.apply("aggregate", {{"groups", texts_of(keys_)}, {"aggregates", texts_of(aggregates)}});
}

Table Table::count() const { return apply("count"); }

Table Table::join(const Rows& other, const JoinOn& on) const { return joined(*this, other, "inner", on.arguments()); }
Table Table::left_join(const Rows& other, const JoinOn& on) const {
  return joined(*this, other, "left", on.arguments());
}
Table Table::right_join(const Rows& other, const JoinOn& on) const {
  return joined(*this, other, "right", on.arguments());
}
Table Table::full_join(const Rows& other, const JoinOn& on) const {
  return joined(*this, other, "full", on.arguments());
}
Table Table::semi_join(const Rows& other, const JoinOn& on) const {
  return joined(*this, other, "semi", on.arguments());
}
Table Table::anti_join(const Rows& other, const JoinOn& on) const {
  return joined(*this, other, "anti", on.arguments());
}
Table Table::cross_join(const Rows& other) const { return joined(*this, other, "cross", {}); }

Table Table::union_all(const Rows& other) const { return combine(*this, other, "union"); }
Table Table::intersect(const Rows& other) const { return combine(*this, other, "intersect"); }
Table Table::difference(const Rows& other) const { return combine(*this, other, "difference"); }
Table Table::intersect_all(const Rows& other) const { return combine(*this, other, "intersect", {{"all", true}}); }
Table Table::difference_all(const Rows& other) const { return combine(*this, other, "difference", {{"all", true}}); }

Table Table::repeat(int64_t iterations, const Body& body) const {
  return repeat(iterations, [&](const Table& state, const Table& /*iteration*/) { return body(state); });
}

Table Table::repeat(int64_t iterations, const CountingBody& body) const {
  const auto next = [&](const std::vector<Flow>& variables, const Flow& iteration) {
    return std::vector{body(Table(variables[0]), Table(iteration)).flow()};
  };
  return Table(steps::loop({.initial = {flow()}, .body = next, .iterations = iterations}));
}

Table Table::do_while(const Body& body, const Condition& condition, std::optional<int64_t> max_iterations) const {
  return do_while(
      body, [&](const Table& state, const Table& /*previous*/) { return condition(state); }, max_iterations);
}

Table Table::do_while(const Body& body, const ChangeCondition& condition, std::optional<int64_t> max_iterations) const {
  const auto next = [&](const std::vector<Flow>& variables, const Flow& /*iteration*/) {
    const Table previous(variables[0]);
    const Table state = body(previous);
    return std::vector{state.flow(), condition(state, previous).limit(1).flow()};
  };
  return Table(steps::loop(
      {.initial = {flow(), one_row(flow().context)}, .body = next, .iterations = max_iterations, .guard = 1}));
}

Table Table::bind(const Arguments& parameters) const {
  const std::set<std::string> unbound = steps::unbound_parameters({flow().step});
  for (const auto& [name, value] : parameters) {
    if (std::ranges::any_of(unbound, [&](const std::string& open) { return equals_ignoring_case(open, name); }))
      continue;
    throw UsageError(fmt::format("the table has no parameter ${} that lacks a value.{}", printable(name),
                                 did_you_mean(name, {unbound.begin(), unbound.end()})));
  }
  return Table(Flow{flow().context, steps::bind({flow().step}, parameters)[0]});
}

Table Table::apply(std::string op, Arguments arguments) const {
  return Table(steps::add({.op = std::move(op), .arguments = std::move(arguments)}, {flow()}));
}

Table Table::cache() const { return Table(steps::cache(flow())); }
Table Table::named(std::string name) const { return hint({.name = std::move(name)}); }
Table Table::hint(const Hints& hints) const { return Table(steps::hint(flow(), hints)); }

}  // namespace dalang
