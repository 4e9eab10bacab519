#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "pin/program.h"
#include "pin/stages.h"
#include "pin/tables.h"

namespace dalang::pinning {
namespace {

bool is_mapped_sql(const Node& node) { return node.is<RawSql>() && !node.as<RawSql>()->is_whole_query(); }

/// What of a plan each run brings anew, and a stored plan must therefore show.
struct Ingredients {
  explicit Ingredients(const NodePtr& root) {
    for (const auto& node : post_order(root)) {
      if (const auto* scan = node->as<Scan>()) scans.insert(scan->table.get());
      if (const auto* extension = node->as<Extension>()) functions.insert(extension->op.get());
      has_mapped_sql |= is_mapped_sql(*node);
      for_each_expr(node->op, [&](const ExprPtr& expr) {
        any_part(*expr, [&](const Expr& part) {
          if (part.as<Literal>() != nullptr) literals.insert(&part);
          return false;
        });
      });
    }
  }

  std::multiset<const SourceTable*> scans;
  std::set<const CustomOperator*> functions;
  std::set<const Expr*> literals;
  bool has_mapped_sql = false;
};

/// Keeps plugins' mappings from offering what a later run could not be given its own ingredients for.
class MappingGuard {
 public:
  explicit MappingGuard(bool values_vary) : values_vary_(values_vary) {}

  void guard(Mapping& mapping) {
    mapping.apply = [this, name = mapping.name, apply = mapping.apply](const NodePtr& match, MappingContext& context) {
      Nodes results = apply(match, context);
      std::erase_if(results, [&](const NodePtr& result) {
        const char* reason = objection(Ingredients(match), Ingredients(result));
        if (reason == nullptr) return false;
        remarks.insert(fmt::format("The mapping {} was left out of the pinned plan, since {}.", name, reason));
        return true;
      });
      has_offered |= !results.empty();
      return results;
    };
  }

  std::set<std::string> remarks;
  bool has_offered = false;

 private:
  const char* objection(const Ingredients& before, const Ingredients& after) const {
    if (!std::ranges::includes(before.functions, after.functions)) return "it makes C++ code, which cannot be stored";
    if (after.has_mapped_sql && !std::ranges::includes(after.scans, before.scans)) {
      return "it would fix which files a table has";
    }
    if (values_vary_ && (after.has_mapped_sql || before.literals != after.literals)) {
      return "it would fix the values of parameters or the time";
    }
    return nullptr;
  }

  bool values_vary_;
};

/// Numbers the constants of the rewritten plan, and finds them again in the placed one.
class ConstantTable {
 public:
  Json add(const OperatorShape& op) {
    Json numbers = Json::array();
    for (const auto& [key, value] : op.constants) {
      const auto [entry, is_new] = numbers_.emplace(key, constants_.size());
      if (is_new) constants_.push_back({value});
      ++constants_[entry->second].logical_uses;
      numbers.push_back(entry->second);
    }
    return numbers;
  }

  Json use(const ConstantKey& key, Json value) {
    const auto found = numbers_.find(key);
    if (found == numbers_.end()) {
      has_new_limit_ |= value.contains("count");
      return value;
    }
    ++constants_[found->second].placed_uses;
    return {{"constant", found->second}};
  }

  /// A constant is fixed if the stages may have its value in some other form.
  Json json(bool has_mapped_sql) const {
    Json list = Json::array();
    for (const auto& [value, logical_uses, placed_uses] : constants_) {
      list.push_back(value);
      const bool is_unsure_limit = value.contains("count") && (has_new_limit_ || placed_uses != logical_uses);
      if (has_mapped_sql || placed_uses == 0 || is_unsure_limit) list.back()["fixed"] = true;
    }
    return list;
  }

 private:
  struct Entry {
    Json value;
    size_t logical_uses = 0;
    size_t placed_uses = 0;
  };

  std::map<ConstantKey, size_t> numbers_;
  std::vector<Entry> constants_;
  bool has_new_limit_ = false;
};

/// Adds the shape, the stages and the constants that link them.
void write_plan(const PlanShape& shape, const PlacedPlan& placed, const ProgramParts& parts, Json& document) {
  ConstantTable constants;
  for (const OperatorShape& op : shape) {
    Json json = {{"about", operator_summary(*op.node)}, {"shape", op.digest}};
    if (!op.constants.empty()) json["constants"] = constants.add(op);
    document["logical_plan"].push_back(std::move(json));
  }
  Spelling spelling = plain_spelling();
  spelling.constant = [&](const ConstantKey& key, Json value) { return constants.use(key, std::move(value)); };
  write_stages(placed, parts, spelling, document);
  document["constants"] = constants.json(std::ranges::any_of(
      placed.stages, [](const Stage& stage) { return Ingredients(stage.fragment.root).has_mapped_sql; }));
}

}  // namespace

std::string optimize_and_save(const PinnedJob& job, const std::optional<ProgramText>& source,
                              const std::function<Report()>& report) {
  if (job.program.explained) throw QueryError("EXPLAIN cannot be pinned. Pin the query that it explains.");
  const Json parameters = parameters_json(job);
  MappingGuard mappings(!parameters.empty() || tells_the_time(job.program.plan));
  OptimizerOptions options = job.options;
  for (Mapping& mapping : options.mappings) mappings.guard(mapping);
  const OptimizedPlan plan = optimize(job.program.plan, options);
  Report described = report();
  described.remarks.insert(described.remarks.end(), mappings.remarks.begin(), mappings.remarks.end());

  const ProgramParts parts = parts_of(job);
  const PlanShape shape = shape_of(plan.logical, parts);
  Json document = {
      {"program", source_json(job, source)},
      {"parameters", parameters},
      {"functions", functions_json(parts.functions)},
      {"objective", {{"name", described.objective}, {"unit", described.objective_unit}}},
      {"remarks", described.remarks},
      {"lowering",
       {{"steps", steps_json(job)},
        {"inline_rows", inline_rows_digest(job.program.plan)},
        {"time_zone", job.time_zone},
        {"disabled_rules", options.disabled_rules}}},
  };
  write_plan(shape, plan.placed, parts, document);
  // Nothing tells which constraints a plugin's mapping went by.
  document["tables"] = tables_json(job, parts, shape, plan.placed, mappings.has_offered);
  return write_document(document);
}

}  // namespace dalang::pinning
