#include "sql/lower_plan.h"

#include <algorithm>
#include <numeric>

#include "dalang/plan/properties.h"
#include "dalang/text.h"
#include "sql/lower_asof.h"
#include "sql/lower_bindings.h"
#include "sql/lower_ctes.h"
#include "sql/lower_generators.h"
#include "sql/lower_limit.h"
#include "sql/lower_recursion.h"
#include "sql/lower_rows.h"

namespace dalang {
namespace {

Positions project(const Positions& positions, const Json& map) {
  Positions kept;
  for (const auto& index : map) kept.push_back(positions.at(index.get<size_t>()));
  return map.empty() ? positions : kept;
}

/// A right join is a left join whose inputs must be exchanged.
JoinKind join_kind(const Json& join) {
  static const std::map<std::string, JoinKind, std::less<>> kinds = {
      {"INNER", JoinKind::Inner}, {"LEFT", JoinKind::Left},  {"RIGHT", JoinKind::Left},
      {"FULL", JoinKind::Full},   {"OUTER", JoinKind::Full}, {"SEMI", JoinKind::Semi},
      {"ANTI", JoinKind::Anti},   {"MARK", JoinKind::Mark},  {"SINGLE", JoinKind::Single}};
  const std::string_view type = text_of(join, "join_type");
  const bool is_asof = text_of(join, "type") == "LOGICAL_ASOF_JOIN";
  const bool is_one_sided = is_asof || text_of(join, "type") == "LOGICAL_DELIM_JOIN";
  const auto kind = kinds.find(type);
  if (kind == kinds.end() || (is_one_sided && (type == "RIGHT" || kind->second == JoinKind::Full))) {
    throw NotLowered("a " + to_lower(type) + (is_asof ? " ASOF join" : " join"));
  }
  return kind->second;
}

class Lowerer {
 public:
  Lowerer(const std::map<int64_t, TablePtr>& tables, ColumnFactory& columns) : tables_(tables), columns_(columns) {}

  Lowered lower(const Json& json) {
    using Handler = Lowered (Lowerer::*)(const Json&);
    static const std::map<std::string, Handler, std::less<>> handlers = {
        {"LOGICAL_GET", &Lowerer::get},
        {"LOGICAL_DUMMY_SCAN", &Lowerer::dummy_scan},
        {"LOGICAL_EXPRESSION_GET", &Lowerer::values},
        {"LOGICAL_CHUNK_GET", &Lowerer::description},
        {"LOGICAL_FILTER", &Lowerer::filter},
        {"LOGICAL_PROJECTION", &Lowerer::projection},
        {"LOGICAL_CROSS_PRODUCT", &Lowerer::cross_product},
        {"LOGICAL_COMPARISON_JOIN", &Lowerer::join},
        {"LOGICAL_ANY_JOIN", &Lowerer::join},
        {"LOGICAL_DELIM_JOIN", &Lowerer::join},
        {"LOGICAL_ASOF_JOIN", &Lowerer::asof_join},
        {"LOGICAL_DELIM_GET", &Lowerer::domain},
        {"LOGICAL_AGGREGATE_AND_GROUP_BY", &Lowerer::aggregate},
        {"LOGICAL_DISTINCT", &Lowerer::distinct},
        {"LOGICAL_WINDOW", &Lowerer::window},
        {"LOGICAL_UNNEST", &Lowerer::unnest},
        {"LOGICAL_ORDER_BY", &Lowerer::sort},
        {"LOGICAL_LIMIT", &Lowerer::limit},
        {"LOGICAL_UNION", &Lowerer::union_of},
        {"LOGICAL_INTERSECT", &Lowerer::set_operation},
        {"LOGICAL_EXCEPT", &Lowerer::set_operation},
        {"LOGICAL_MATERIALIZED_CTE", &Lowerer::cte},
        {"LOGICAL_RECURSIVE_CTE", &Lowerer::recursive_cte},
        {"LOGICAL_CTE_REF", &Lowerer::cte_reference},
    };
    const std::string_view type = text_of(json, "type");
    const auto handler = handlers.find(type);
    if (handler == handlers.end()) {
      throw NotLowered("the operator " + replace_all(to_lower(type.substr(type.find('_') + 1)), "_", " "));
    }
    return (this->*handler->second)(json);
  }

 private:
  Lowered child(const Json& json, size_t index = 0) { return lower(json.at("children").at(index)); }

  Lowered get(const Json& json) {
    const std::string name(text_of(json, "name"));
    if (!json.at("extra_info").at("sample_options").is_null()) throw NotLowered("a sample");
    if (!json.at("children").empty()) {
      return lower_table_function(json, lower(with_positions(json["children"][0])), columns_);
    }
    if (name != InputHandle::kFunction) throw NotLowered("the table function " + name);
    const auto table = tables_.find(json.at("parameters").at(0).at("value").get<int64_t>());
    if (table == tables_.end()) throw NotLowered("the table function " + name);
    Lowered scan{scan_table(table->second, columns_), {}};
    for (const auto& column : json.at("column_indexes")) {
      const auto index = column.at("index").get<uint64_t>();
      scan.positions.push_back(index < scan.node->columns.size() ? make_ref(scan.node->columns[index]) : nullptr);
    }
    if (scan.positions.empty()) scan.positions.emplace_back();
    return scan;
  }

  Lowered dummy_scan(const Json& /*json*/) { return {one_row(), {nullptr}}; }

  Lowered values(const Json& json) { return lower_values(json, child(json), columns_); }

  /// The rows of DESCRIBE, which are text and come by column.
  Lowered description(const Json& json) {
    Values values;
    for (const auto& type : json.at("chunk_types")) {
      if (lower_type(type) != TypeId::Text) throw NotLowered("rows that DuckDB made while binding");
      values.columns.push_back(columns_.make("value", TypeId::Text));
    }
    for (const auto& column : json.at("collection").at("values")) {
      values.rows.resize(column.size());
      for (size_t row = 0; row < column.size(); ++row) {
        const Value value = column[row].at("is_null") ? Value() : Value(column[row].at("value").get<std::string>());
        values.rows[row].push_back(make_literal(value, TypeId::Text));
      }
    }
    const NodePtr node = make_node(std::move(values));
    return {node, make_refs(node->columns)};
  }

  Lowered filter(const Json& json) {
    const Lowered input = child(json);
    return {make_filter(lower_expressions(json.at("expressions"), input.positions), input.node),
            project(input.positions, json.at("projection_map"))};
  }

  /// DuckDB checks that a scalar subquery has one row by counting them and calling error(). To us that is a join.
  std::optional<Lowered> scalar_subquery(const Json& json) {
    const Json& exprs = json.at("expressions");
    const Json& below = json.at("children").at(0);
    if (exprs.size() != 1 || text_of(exprs[0], "type") != "CASE_EXPR" ||
        text_of(below, "type") != "LOGICAL_AGGREGATE_AND_GROUP_BY") {
      return std::nullopt;
    }
    const Json& then = exprs[0].at("case_checks").at(0).at("then_expr");
    const Json& calls = below.at("expressions");
    // Only the check that DuckDB adds has no place in the text.
    const bool added = text_of(then, "name") == "error" && then.at("query_location") == UINT64_MAX;
    if (!added || calls.size() != 2 || text_of(calls[0], "name") != "first") return std::nullopt;
    Lowered subquery = child(below);
    subquery.positions =
        materialize(subquery, lower_expressions(calls[0].at("children"), subquery.positions), columns_);
    if (!has_exactly_one_row(*subquery.node)) subquery.node = make_join(JoinKind::Single, {}, one_row(), subquery.node);
    return subquery;
  }

  Lowered projection(const Json& json) {
    if (auto subquery = scalar_subquery(json)) return *std::move(subquery);
    Lowered input = child(json);
    const Exprs exprs = lower_expressions(json.at("expressions"), input.positions);
    std::vector<std::string> names;
    for (const auto& expr : json.at("expressions")) names.emplace_back(text_of(expr, "alias"));
    input.positions = materialize(input, exprs, columns_, names);
    for (size_t i = 0; i < exprs.size(); ++i) {
      // A column without a type holds only NULL, and becomes whatever it is cast to.
      if (exprs[i]->type == TypeId::Null) input.positions[i] = make_literal({}, TypeId::Null);
    }
    return input;
  }

  Lowered cross_product(const Json& json) {
    const Lowered left = child(json, 0);
    const Lowered right = child(json, 1);
    return {make_join(JoinKind::Inner, {}, left.node, right.node), left.positions + right.positions};
  }

  Lowered join(const Json& json) {
    const bool correlated = text_of(json, "type") == "LOGICAL_DELIM_JOIN";
    Join join{.kind = join_kind(json)};
    Lowered left = child(json, 0);
    if (correlated) {
      join.correlation = Correlation{++domain_count_, {}};
      for (const auto& ref :
           materialize(left, lower_expressions(json.at("duplicate_eliminated_columns"), left.positions), columns_)) {
        join.correlation->columns.push_back(column_of(ref));
      }
      correlations_.push_back(*join.correlation);
    }
    const Lowered right = child(json, 1);
    if (correlated) correlations_.pop_back();

    for (const auto& condition : json.value("conditions", Json::array())) {
      const std::string comparison = lower_comparison(text_of(condition, "comparison"));
      const ExprPtr a = lower_expression(condition.at("left"), left.positions);
      const ExprPtr b = lower_expression(condition.at("right"), right.positions);
      if (join.kind == JoinKind::Mark && comparison != "is_not_distinct") {
        join.tests.push_back(make_test(comparison, {a, b}));
      } else {
        std::ranges::move(split_operands(make_comparison(comparison, a, b), "and"),
                          std::back_inserter(join.conditions));
      }
    }
    for (const char* member : {"condition", "predicate"}) {
      if (!json.contains(member) || json[member].is_null()) continue;
      if (join.kind == JoinKind::Mark) throw NotLowered("a mark join with an arbitrary condition");
      join.conditions.push_back(lower_expression(json[member], left.positions + right.positions));
    }
    const auto is_equality = [](const ExprPtr& test) { return test->calls("="); };
    if (join.tests.size() > 1 && !std::ranges::all_of(join.tests, is_equality))
      throw NotLowered("ANY on several columns");

    Positions positions = project(left.positions, json.at("left_projection_map"));
    if (join.kind == JoinKind::Mark) {
      join.mark = columns_.make("mark", TypeId::Boolean);
      positions.push_back(make_ref(join.mark));
    } else if (join.kind != JoinKind::Semi && join.kind != JoinKind::Anti) {
      positions = positions + project(right.positions, json.at("right_projection_map"));
    }
    Nodes inputs = text_of(json, "join_type") == "RIGHT" ? Nodes{right.node, left.node} : Nodes{left.node, right.node};
    return {make_node(std::move(join), std::move(inputs)), std::move(positions)};
  }

  Lowered asof_join(const Json& json) {
    const Lowered left = child(json, 0);
    const Lowered right = child(json, 1);
    const auto outer_domain = correlations_.empty() ? std::nullopt : std::optional(correlations_.back().domain);
    return lower_asof_join(json, join_kind(json), left, right, ++domain_count_, outer_domain, columns_);
  }

  Lowered domain(const Json& json) {
    const Json& types = json.at("chunk_types");
    if (correlations_.empty() || types.size() != correlations_.back().columns.size())
      throw NotLowered("this correlation");
    Domain domain{correlations_.back().domain, {}};
    for (const auto& column : correlations_.back().columns) {
      if (lower_type(types[domain.columns.size()]) != column.type) throw NotLowered("this correlation");
      domain.columns.push_back(columns_.copy(column));
    }
    const NodePtr node = make_node(std::move(domain));
    return {node, make_refs(node->columns)};
  }

  Computed group(const ExprPtr& expr) {
    const ExprPtr typed = expr->type == TypeId::Null ? make_cast(expr, TypeId::Int32) : expr;
    const auto* ref = expr->as<ColumnRef>();
    return {columns_.make(ref != nullptr ? ref->name : "key", typed->type), typed};
  }

  void define(AggregateCall& call) {
    if (call.column.type == TypeId::Null) throw NotLowered("an aggregate of NULL without a type");
    call.column = columns_.copy(call.column);
  }

  Lowered aggregate(const Json& json) {
    const Lowered input = child(json);
    Aggregate aggregate;
    for (const auto& expr : lower_expressions(json.at("groups"), input.positions))
      aggregate.groups.push_back(group(expr));
    for (const auto& call : json.at("expressions"))
      define(aggregate.calls.emplace_back(lower_aggregate(call, input.positions)));
    aggregate.sets = json.at("grouping_sets").get<std::vector<std::vector<size_t>>>();
    if (aggregate.sets.size() == 1 && aggregate.sets[0].size() == aggregate.groups.size()) aggregate.sets.clear();
    for (const auto& groups : json.at("grouping_functions")) {
      aggregate.groupings.push_back({columns_.make("grouping", TypeId::Int64), groups.get<std::vector<size_t>>()});
    }
    const NodePtr node = make_node(std::move(aggregate), {input.node});
    return {node, make_refs(node->columns)};
  }

  Lowered distinct(const Json& json) {
    // DuckDB puts a DISTINCT above most unions that remove duplicates anyway, and once is enough.
    const Json& below = json.at("children").at(0);
    Lowered input = text_of(below, "type") == "LOGICAL_UNION" ? set_operation(below) : lower(below);
    const Exprs targets = lower_expressions(json.at("distinct_targets"), input.positions);
    const auto is_target = [&](const ExprPtr& position) { return position && contains(targets, *position); };
    if (text_of(json, "distinct_type") == "DISTINCT" && std::ranges::all_of(input.positions, is_target)) {
      Aggregate aggregate;
      for (const auto& position : input.positions) aggregate.groups.push_back(group(position));
      const NodePtr node = make_node(std::move(aggregate), {input.node});
      return {node, make_refs(node->columns)};
    }
    // The first row of each group of targets stands for it.
    WindowCall rank{.call = {columns_.make("row_number", TypeId::Int64), "row_number"}, .partition = targets};
    if (const Json& order = json.at("order_by"); !order.is_null()) {
      rank.order = lower_sort_keys(order.at("orders"), input.positions);
    }
    const ExprPtr first = make_test("=", {make_ref(rank.call.column), make_integer(1)});
    input.node = make_filter({first}, make_node(Window{{std::move(rank)}}, {input.node}));
    return input;
  }

  Lowered window(const Json& json) {
    const Lowered input = child(json);
    Window window;
    for (const auto& call : json.at("expressions"))
      define(window.calls.emplace_back(lower_window(call, input.positions)).call);
    const Positions added = make_refs(defined_columns(window));
    return {make_node(std::move(window), {input.node}), input.positions + added};
  }

  Lowered unnest(const Json& json) {
    const Lowered input = child(json);
    Unnest unnest;
    for (const auto& expr : json.at("expressions")) {
      const Type type = lower_type(expr.at("return_type"));
      if (type == TypeId::Null) throw NotLowered("UNNEST of NULL");
      unnest.lists.push_back({columns_.make("unnest", type), lower_expression(expr.at("child"), input.positions)});
    }
    const Positions added = make_refs(defined_columns(unnest));
    return {make_node(std::move(unnest), {input.node}), input.positions + added};
  }

  Lowered sort(const Json& json) {
    const Lowered input = child(json);
    return {make_node(Sort{lower_sort_keys(json.at("orders"), input.positions)}, {input.node}),
            project(input.positions, json.at("projections"))};
  }

  Lowered limit(const Json& json) { return lower_limit(json, child(json), columns_); }

  Lowered set_operation(const Json& json) {
    const std::string_view type = text_of(json, "type");
    SetOperation set;
    if (type != "LOGICAL_UNION") {
      set.kind = type == "LOGICAL_INTERSECT" ? SetOperation::Kind::Intersect : SetOperation::Kind::Except;
      set.all = json.at("setop_all");
      // DuckDB applies their collations only after this plan.
      if (has_collation(json)) throw NotLowered("a collation below INTERSECT or EXCEPT");
    }
    Nodes inputs;
    for (const auto& branch : json.at("children")) {
      Lowered input = lower(branch);
      set.sources.push_back(materialize(input, input.positions, columns_));
      inputs.push_back(input.node);
    }
    for (const auto& source : set.sources[0]) set.columns.push_back(columns_.copy(column_of(source)));
    for (const auto& sources : set.sources) {
      const auto same_type = [](const ExprPtr& source, const Column& column) { return source->type == column.type; };
      if (!std::ranges::equal(sources, set.columns, same_type)) throw NotLowered("a set operation on unlike columns");
    }
    const NodePtr node = make_node(std::move(set), std::move(inputs));
    return {node, make_refs(node->columns)};
  }

  Lowered union_of(const Json& json) {
    const Lowered all = set_operation(json);
    return json.at("setop_all") ? all : distinct_rows(all, columns_);
  }

  Lowered cte(const Json& json) {
    ctes_.define(json, child(json, 0));
    return child(json, 1);
  }

  Lowered recursive_cte(const Json& json) {
    const auto branch = [&](size_t index) {
      Lowered rows = child(json, index);
      rows.positions = materialize(rows, rows.positions, columns_);
      return rows;
    };
    return ctes_.recursive(json, branch(0), [&] { return branch(1); });
  }

  Lowered cte_reference(const Json& json) { return ctes_.reference(json); }

  const std::map<int64_t, TablePtr>& tables_;
  ColumnFactory& columns_;
  std::vector<Correlation> correlations_;  ///< Of the joins in whose right input we are.
  int domain_count_ = 0;
  Ctes ctes_{columns_};
};

}  // namespace

NodePtr scan_table(const TablePtr& table, ColumnFactory& columns) {
  Scan scan{.table = table, .fields = std::vector<size_t>(table->fields.size())};
  std::iota(scan.fields.begin(), scan.fields.end(), size_t{0});
  for (const auto& field : table->fields) scan.columns.push_back(columns.make(field.name, field.type));
  return make_node(std::move(scan));
}

Plan lower_plan(const Json& json, const std::map<int64_t, TablePtr>& tables, const std::vector<Field>& result,
                ColumnFactory columns) {
  Plan plan{.columns = columns};
  try {
    Lowered top = Lowerer(tables, plan.columns).lower(json);
    if (top.positions.size() != result.size()) throw NotLowered("a result with hidden columns");
    const Positions outputs = materialize(top, top.positions, plan.columns);
    for (size_t i = 0; i < result.size(); ++i) {
      plan.outputs.push_back({column_of(outputs[i]).id, outputs[i]->type, result[i].name});
    }
    plan.root = stream_recursions_to_limits(top.node);
  } catch (const Json::exception& error) {
    throw NotLowered(std::string("a plan in an unknown form: ") + error.what());
  }
  return plan;
}

}  // namespace dalang
