#include <fmt/format.h>

#include <algorithm>

#include "pin/program.h"
#include "pin/stages.h"
#include "pin/tables.h"

namespace dalang::pinning {
namespace {

class Loader {
 public:
  Loader(std::string_view text, const PinnedJob& job)
      : document_(read_document(text)), job_(job), parameters_(parameters_json(job)), parts_(parts_of(job)) {}

  OptimizedPlan load(Report& report) && {
    reading("its record of the program", [&] { check_program(); });
    reading("its tables", [&] { check_tables(); });
    OptimizedPlan plan;
    std::optional<std::string> obstacle;
    reading("its logical plan", [&] {
      OptimizerOptions options = job_.options;
      options.disabled_rules = document_["lowering"].at("disabled_rules").get<std::set<std::string>>();
      plan.logical = rewrite_under(job_.program.plan, constraints_, parts_, std::move(options));
      constants_ = list_at(document_, "constants");
      if (const auto difference = take_constants(shape_of(plan.logical, parts_))) obstacle = why_needed(*difference);
    });
    // A platform that now refuses a filter changes the shape too, and is the better cause to name.
    plan.placed = read_stages(document_, parts_, constants_, job_.options.platforms);
    if (obstacle) no_longer_applies(*obstacle);
    check_results(plan.placed);
    reading("its objective or its remarks", [&] {
      report.objective = document_.at("objective").at("name").get<std::string>();
      report.objective_unit = document_["objective"].at("unit").get<std::string>();
      report.remarks = list_at(document_, "remarks").get<std::vector<std::string>>();
    });
    return plan;
  }

 private:
  void check_program() const {
    if (document_.at("lowering").at("steps") != steps_json(job_)) {
      no_longer_applies("it was made for another program, or a view that the program reads has changed");
    }
    const Json& stored = list_at(document_, "functions");
    const Json functions = functions_json(parts_.functions);
    const auto [old, now] = std::mismatch(stored.begin(), stored.end(), functions.begin(), functions.end());
    if (old == stored.end() && now == functions.end()) return;
    no_longer_applies(fmt::format("the program's operator {} is not as it was",
                                  (now != functions.end() ? *now : *old).at("name").dump()));
  }

  void check_tables() {
    const Json& stored = list_at(document_, "tables");
    parts_.tables = matching_tables(stored, parts_.tables, document_.at("parameters"), parameters_);
    for (size_t i = 0; i < stored.size(); ++i) constraints_.push_back(check_table(stored[i], *parts_.tables[i]));
  }

  /// Gives the constants this run's values. If the shape is another, it leaves them all, and says how it differs.
  std::optional<std::string> take_constants(const PlanShape& shape) {
    const Json& stored = list_at(document_, "logical_plan");
    std::map<size_t, Json> taken;
    std::optional<std::string> misfit;
    for (size_t i = 0; i < std::max(shape.size(), stored.size()); ++i) {
      const auto difference = [&] {
        const std::string old = i < stored.size() ? stored[i].at("about").get<std::string>() : "";
        const std::string now = i < shape.size() ? operator_summary(*shape[i].node) : "";
        if (old.empty() || now.empty()) return fmt::format("{} `{}{}`", old.empty() ? "also needs" : "lacks", old, now);
        if (old == now) return fmt::format("has other types, columns or constants in `{}`", now);
        return fmt::format("needs `{}` where the plan has `{}`", now, old);
      };
      if (i >= stored.size() || i >= shape.size() || stored[i].at("shape") != shape[i].digest) return difference();
      const Json& numbers = list_at(stored[i], "constants");
      if (numbers.size() != shape[i].constants.size()) throw DamagedPin("an operator lacks a constant, or has more");
      for (size_t c = 0; c < numbers.size(); ++c) {
        const Json& value = shape[i].constants[c].second;
        Json old = element_at(constants_, numbers[c], "constant");
        const bool is_fixed = old.erase("fixed") > 0;
        const Json& agreed = taken.emplace(numbers[c].get<size_t>(), is_fixed ? old : value).first->second;
        if (agreed != value && !misfit) misfit = operator_summary(*shape[i].node);
      }
    }
    if (misfit) no_longer_applies(fmt::format("its stages cannot take the value that `{}` has now", *misfit));
    for (auto& [number, value] : taken) constants_[number] = std::move(value);
    return std::nullopt;
  }

  /// What has changed that bears on the program's meaning. If nothing has, only the rewrites differ from those that
  /// made the plan, and it gives the right rows as it stands.
  std::optional<std::string> why_needed(const std::string& difference) const {
    const auto because = [&](const std::string& change) {
      return fmt::format("{}, the program {}", change, difference);
    };
    for (size_t i = 0; i < parts_.tables.size(); ++i) {
      if (has_same_columns(document_["tables"][i], *parts_.tables[i])) continue;
      return because(fmt::format("with the columns that {} has now", parts_.tables[i]->name));
    }
    if (document_["parameters"] != parameters_) return because("with these values of its parameters");
    const Json& lowering = document_["lowering"];
    if (lowering.at("time_zone") != job_.time_zone) return because("in this time zone");
    if (tells_the_time(job_.program.plan)) return because("at this time");
    if (lowering.at("inline_rows") != inline_rows_digest(job_.program.plan)) return because("with these catalogs");
    return std::nullopt;
  }

  void check_results(const PlacedPlan& plan) const {
    const auto& wanted = job_.program.results;
    if (plan.results.size() != wanted.size()) {
      no_longer_applies(
          fmt::format("it gives {} results, and the program needs {}", plan.results.size(), wanted.size()));
    }
    for (size_t i = 0; i < wanted.size(); ++i) {
      const PlacedResult& result = plan.results[i];
      const std::vector<Column>& all = plan.stages[result.stage].fragment.root->columns;
      std::vector<Column> columns = result.positions ? std::vector<Column>() : all;
      for (const size_t position : result.positions.value_or(std::vector<size_t>())) columns.push_back(all[position]);
      if (std::ranges::equal(columns, wanted[i], {}, &Column::type, &Field::type)) continue;
      no_longer_applies(fmt::format("its result {} has other columns or types than the program's", i + 1));
    }
  }

  const Json document_;
  const PinnedJob& job_;
  const Json parameters_;
  ProgramParts parts_;
  std::vector<Constraints> constraints_;  ///< By table.
  Json constants_;
};

}  // namespace

OptimizedPlan load(std::string_view text, const PinnedJob& job, Report& report) {
  return Loader(text, job).load(report);
}

}  // namespace dalang::pinning
