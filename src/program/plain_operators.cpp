#include "program/plain_operators.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "dalang/error.h"
#include "dalang/native/random.h"
#include "dalang/plan/properties.h"
#include "dalang/text.h"
#include "program/convert.h"

namespace dalang {
namespace {

// A sample's draws are computed with +, * and % on BIGINT, which never overflow here. So any engine gives the same
// ones.

constexpr int64_t kDraws = 2'147'483'647;  ///< A draw is less than this.
constexpr int64_t kMultiplier = 950'706'376;

ExprPtr whole_number(int64_t number) { return make_literal(Int128{number}, TypeId::Int64); }

ExprPtr modulo(const ExprPtr& number, int64_t prime) {
  return make_call("%", TypeId::Int64, {number, whole_number(prime)});
}

/// (a * b + c) % prime
ExprPtr scrambled(const ExprPtr& a, const ExprPtr& b, const ExprPtr& c, int64_t prime) {
  return modulo(make_call("+", TypeId::Int64, {make_call("*", TypeId::Int64, {a, b}), c}), prime);
}

/// Each round has a prime of its own, so that together they are no polynomial. A square gives only half of all
/// values, which the last sum evens out.
ExprPtr draw_of(const ExprPtr& position, const ExprPtr& key, native::Random random) {
  constexpr std::array<int64_t, 3> kPrimes = {2'147'483'629, 2'147'483'587, 2'147'483'579};
  const auto salt = [&] { return whole_number(static_cast<int64_t>(random.below(kDraws))); };
  const ExprPtr start = scrambled(modulo(position, kPrimes[0]), whole_number(kMultiplier), salt(), kDraws);
  const ExprPtr first = scrambled(start, start, key, kPrimes[1]);
  const ExprPtr second = scrambled(first, first, position, kPrimes[2]);
  return scrambled(second, second, start, kDraws);
}

int64_t random_seed() {
  std::random_device device;
  return std::uniform_int_distribution<int64_t>()(device);
}

void check_new_name(const Relation& rows, const std::string& name) {
  if (name.empty()) throw QueryError("a column's name must not be empty.");
  const auto has_it = [&](const Column& column) { return equals_ignoring_case(column.name, name); };
  if (std::ranges::count_if(rows.columns, has_it) == 1) return;
  throw QueryError(fmt::format("several columns would be called \"{}\".", printable(name)));
}

class PlainOperators {
 public:
  PlainOperators(const Step& step, const std::vector<Relation>& inputs, ColumnFactory& columns)
      : op_(step.op), arguments_(step.arguments), inputs_(inputs), input_(inputs.at(0)), columns_(columns) {}

  std::optional<Relation> lower() {
    if (op_ == "drop") return drop();
    if (op_ == "rename") return rename();
    if (op_ == "limit") return limit();
    if (op_ == "distinct") return distinct();
    if (op_ == "count") return count();
    if (op_ == "union") return set_operation(SetOperation::Kind::Union);
    if (op_ == "intersect") return set_operation(SetOperation::Kind::Intersect);
    if (op_ == "difference") return set_operation(SetOperation::Kind::Except);
    if (op_ == "cartesian") return cartesian();
    if (op_ == "zip_with_id") return zip_with_id();
    if (op_ == "sample") return sample();
    return std::nullopt;
  }

 private:
  Relation drop() const {
    std::set<size_t> dropped;
    for (const auto& name : arguments_.texts("names")) dropped.insert(find_column(input_, name));
    Relation result{input_.node, {}};
    for (size_t i = 0; i < input_.columns.size(); ++i) {
      if (!dropped.contains(i)) result.columns.push_back(input_.columns[i]);
    }
    if (result.columns.empty()) throw QueryError("no column would be left.");
    return result;
  }

  Relation rename() const {
    const auto names = arguments_.texts("names");
    const bool by_name = arguments_.contains("from");
    const auto old_names = by_name ? arguments_.texts("from") : std::vector<std::string>();
    if (by_name && old_names.size() != names.size()) {
      throw QueryError(R"(the arguments "from" and "names" must have the same length.)");
    }
    if (!by_name && names.size() != input_.columns.size()) {
      throw QueryError(
          fmt::format("it needs a name for each of {}, but has {}.", list_columns(input_.fields()), names.size()));
    }
    Relation result = input_;
    std::set<size_t> renamed;
    for (size_t i = 0; i < names.size(); ++i) {
      const size_t position = by_name ? find_column(input_, old_names[i]) : i;
      if (!renamed.insert(position).second) {
        throw QueryError(fmt::format("the column \"{}\" is renamed twice.", printable(old_names[i])));
      }
      result.columns[position].name = names[i];
    }
    for (const auto& name : names) check_new_name(result, name);
    return result;
  }

  Relation limit() const {
    const int64_t offset = arguments_.contains("offset") ? arguments_.integer("offset") : 0;
    return {make_node(Limit{arguments_.integer("count"), offset}, {input_.node}), input_.columns};
  }

  Relation distinct() {
    Aggregate aggregate;
    for (const auto& column : input_.columns) aggregate.groups.push_back({columns_.copy(column), make_ref(column)});
    return whole(make_node(std::move(aggregate), {input_.node}));
  }

  Relation count() {
    return whole(make_node(Aggregate{.calls = {{columns_.make("value", TypeId::Int64), "count"}}}, {input_.node}));
  }

  std::optional<Relation> set_operation(SetOperation::Kind kind) {
    SetOperation set{kind, kind == SetOperation::Kind::Union || (arguments_.contains("all") && arguments_.flag("all"))};
    for (const auto& input : inputs_) {
      if (input.columns.size() == input_.columns.size()) continue;
      throw QueryError(fmt::format("its inputs must have equally many columns, but have {} and {}.",
                                   list_columns(input_.fields()), list_columns(input.fields())));
    }
    Nodes nodes;
    for (const auto& input : inputs_) {
      if (!std::ranges::equal(input.columns, input_.columns, {}, &Column::type, &Column::type)) return std::nullopt;
      set.sources.push_back(make_refs(input.columns));
      nodes.push_back(input.node);
    }
    for (const auto& column : input_.columns) set.columns.push_back(columns_.copy(column));
    return whole(make_node(std::move(set), std::move(nodes)));
  }

  /// A row as one value.
  static ExprPtr element(const Relation& rows, bool packed) {
    if (!packed && rows.columns.size() != 1) {
      throw QueryError(
          fmt::format("an input that is not packed must have one column, but has {}.", list_columns(rows.fields())));
    }
    if (!packed) return make_ref(rows.columns[0]);
    std::vector<std::string> names;
    std::vector<Type> types;
    std::set<std::string> seen;
    for (const auto& column : rows.columns) {
      if (!seen.insert(to_lower(column.name)).second) {
        throw QueryError(
            fmt::format("an input has several columns called \"{}\". Rename them first.", printable(column.name)));
      }
      names.push_back(column.name);
      types.push_back(column.type);
    }
    return make_call("struct_pack", Type::structure(std::move(names), std::move(types)), make_refs(rows.columns));
  }

  Relation pair(const ExprPtr& first, const ExprPtr& second, const NodePtr& node) {
    const std::vector<Column> columns = {columns_.make("first", first->type), columns_.make("second", second->type)};
    return {make_project({{columns[0], first}, {columns[1], second}}, node), columns};
  }

  Relation cartesian() {
    const auto& packed = arguments_.list("packed");
    return pair(element(inputs_[0], packed[0] == true), element(inputs_[1], packed[1] == true),
                make_join(JoinKind::Inner, {}, inputs_[0].node, inputs_[1].node));
  }

  /// The input with each row's position, from 1.
  std::pair<NodePtr, ExprPtr> numbered() {
    const Column position = columns_.make("position", TypeId::Int64);
    return {make_node(Window{{{.call = {position, "row_number"}}}}, {input_.node}), make_ref(position)};
  }

  NodePtr in_input_order(const NodePtr& node, const ExprPtr& position) const {
    return is_ordered(*input_.node) ? make_node(Sort{{{position}}}, {node}) : node;
  }

  Relation zip_with_id() {
    const auto [node, position] = numbered();
    const ExprPtr id = make_call("-", TypeId::Int64, {position, make_literal(Int128{1}, TypeId::Int64)});
    const NodePtr rows = in_input_order(node, position);
    if (arguments_.contains("packed")) return pair(id, element(input_, arguments_.flag("packed")), rows);

    const Column added = columns_.make(arguments_.text("name"), TypeId::Int64);
    Relation result{make_project({{added, id}}, rows), input_.columns};
    result.columns.insert(result.columns.begin(), added);
    check_new_name(result, added.name);
    return result;
  }

  Relation sample() {
    auto [node, position] = numbered();
    const int64_t seed = arguments_.contains("seed") ? arguments_.integer("seed") : random_seed();
    native::Random random(static_cast<uint64_t>(seed));
    ExprPtr key = whole_number(static_cast<int64_t>(random.below(kDraws)));
    for (size_t i = 1; i < inputs_.size(); ++i) {
      const auto* variable = inputs_[i].node->as<LoopVariable>();
      if (variable == nullptr || variable->kind != LoopVariable::Kind::Iteration) {
        throw QueryError("its inputs after the first must be `iteration` operators.");
      }
      node = make_join(JoinKind::Inner, {}, node, inputs_[i].node);
      key = scrambled(key, whole_number(kMultiplier), make_ref(inputs_[i].columns[0]), kDraws);
    }
    const ExprPtr draw = draw_of(position, key, random);
    if (arguments_.contains("size")) {
      node = make_node(Limit{arguments_.integer("size")}, {make_node(Sort{{{draw}, {position}}}, {node})});
      return {make_node(Sort{{{position}}}, {node}), input_.columns};
    }
    if (const double fraction = arguments_.number("fraction"); fraction < 1) {
      const ExprPtr bound = whole_number(std::llround(fraction * kDraws));
      node = make_filter({make_test("<", {draw, bound})}, node);
    }
    return {in_input_order(node, position), input_.columns};
  }

  const std::string& op_;
  const Arguments& arguments_;
  const std::vector<Relation>& inputs_;
  const Relation& input_;
  ColumnFactory& columns_;
};

}  // namespace

std::optional<Relation> lower_plain(const Step& step, const std::vector<Relation>& inputs, ColumnFactory& columns) {
  return PlainOperators(step, inputs, columns).lower();
}

}  // namespace dalang
