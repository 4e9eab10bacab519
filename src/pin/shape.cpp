#include "pin/shape.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

#include "dalang/plan/effects.h"
#include "dalang/text.h"
#include "optimizer/rewrite/rules.h"

namespace dalang::pinning {
namespace {

constexpr size_t kLongestSummary = 200;

Json without_value(const Json& constant) {
  if (constant.contains("pieces")) return constant["pieces"].size();
  if (constant.contains("count")) return constant["count"].is_null();
  return Json::array({constant["type"], constant.value("value", Json(true)).is_null()});
}

/// What placing may have concluded from the constants' values: that an expression cannot fail, and so may move, and
/// that two joins have the same key.
class ValueFacts {
 public:
  Json of(const Node& node) {
    Json facts = Json::array();
    for_each_expr(node.op, [&](const ExprPtr& expr) {
      if (!has_literal(expr)) return;
      facts.push_back(is_harmless(*expr));
      if (!node.is<Join>()) return;
      for (const auto& side : expr->args) {
        if (has_literal(side) && !columns_of(*side).empty()) facts.push_back(first_equal(side));
      }
    });
    return facts;
  }

 private:
  static bool has_literal(const ExprPtr& expr) {
    return any_part(*expr, [](const Expr& part) { return part.as<Literal>() != nullptr; });
  }

  size_t first_equal(const ExprPtr& key) {
    keys_.push_back(key);
    return std::ranges::find_if(keys_, [&](const ExprPtr& other) { return equal(*other, *key); }) - keys_.begin();
  }

  Exprs keys_;
};

struct StandInTable : SourceTable {
  TablePtr real;
};

TablePtr stand_in(const TablePtr& table, const Constraints& constraints) {
  auto copy = std::make_shared<StandInTable>();
  copy->real = table;
  copy->name = table->name;
  copy->platform = table->platform;
  copy->fields = table->fields;
  copy->stored = table->stored;
  for (size_t i = 0; i < copy->fields.size(); ++i) copy->fields[i].nullable = !constraints.not_null.contains(i);
  for (const auto& fields : constraints.unique) copy->indexes.push_back({fields, true});
  return copy;
}

NodePtr with_tables(const NodePtr& root, const std::function<TablePtr(const TablePtr&)>& replace) {
  std::unordered_map<const Node*, NodePtr> done;
  for (const auto& node : post_order(root)) {
    Node copy = *node;
    for (auto& input : copy.inputs) input = done.at(input.get());
    if (auto* scan = std::get_if<Scan>(&copy.op)) scan->table = replace(scan->table);
    done[node.get()] = std::make_shared<const Node>(std::move(copy));
  }
  return done.at(root.get());
}

/// Answers the rewrites' questions about stand-ins as the platform does about the tables.
class StandInPlatform : public Platform {
 public:
  explicit StandInPlatform(Platform& real) : real_(real) {}

  std::string name() const override { return real_.name(); }
  std::string kind() const override { return real_.kind(); }
  std::optional<std::string> refusal(const Node& node) override {
    const auto real_table = [](const TablePtr& table) { return dynamic_cast<const StandInTable&>(*table).real; };
    return real_.refusal(*with_tables(std::make_shared<const Node>(node), real_table));
  }

  std::vector<Method> methods(const NodePtr& /*node*/, Estimates& /*estimates*/) override { fail(); }
  Rates rates() override { fail(); }
  std::vector<Conversion> conversions() override { fail(); }
  std::string describe(const Fragment& /*fragment*/) override { fail(); }
  void run(const Fragment& /*fragment*/, StageIo& /*io*/) override { fail(); }

 private:
  [[noreturn]] static void fail() { throw InternalError("a rewrite asked a platform for more than its refusals"); }

  Platform& real_;
};

}  // namespace

PlanShape shape_of(const NodePtr& root, const ProgramParts& parts) {
  std::map<ColumnId, size_t> columns;
  std::vector<std::pair<ConstantKey, Json>> constants;
  const Spelling spelling{[&](ColumnId id, const std::string& /*name*/) -> Json {
                            return columns.emplace(id, columns.size()).first->second;
                          },
                          [&](const ConstantKey& key, Json value) {
                            constants.emplace_back(key, std::move(value));
                            return Json{{"constant", without_value(constants.back().second)}};
                          }};
  PlanShape shape;
  ValueFacts facts;
  write_operators(post_order(root), parts, spelling, [&](const NodePtr& node, Json json) {
    json["facts"] = facts.of(*node);
    shape.push_back({node, digest(json), std::exchange(constants, {})});
  });
  return shape;
}

NodePtr rewrite_under(Plan plan, const std::vector<Constraints>& constraints, const ProgramParts& parts,
                      OptimizerOptions options) {
  std::map<TablePtr, TablePtr> stand_ins;
  plan.root = with_tables(plan.root, [&](const TablePtr& table) {
    TablePtr& copy = stand_ins[table];
    return copy ? copy : copy = stand_in(table, constraints.at(parts.number_of(*table).value()));
  });
  std::deque<StandInPlatform> platforms;
  for (auto& choice : options.platforms) choice.platform = &platforms.emplace_back(*choice.platform);
  rewrite(plan, options);
  return plan.root;
}

std::string operator_summary(const Node& node) {
  std::string text(trim(operator_name(node.op) + " " + operator_detail(node.op)));
  if (text.size() <= kLongestSummary) return text;
  return text.substr(0, text.rfind(' ', kLongestSummary)) + " ...";
}

}  // namespace dalang::pinning
