#include "duckdb_platform.h"

#include <algorithm>
#include <mutex>

#include "costs.h"
#include "csv/table.h"
#include "dalang/plan/properties.h"
#include "dalang/sqlgen/writer.h"
#include "statement.h"

namespace dalang::duck {
namespace {

std::optional<Cost> arrow_cost(const Shipment& shipment) {
  return Cost{.cpu_ns =
                  shipment.rows * static_cast<double>(std::max<size_t>(shipment.columns.size(), 1)) * kArrowValue};
}

/// DuckDB hashes an outer join only if each condition compares the two sides, or filters the one that is not kept.
bool loops_despite_keys(const Node& node) {
  const bool is_left = node.as_join(JoinKind::Left) != nullptr;
  if ((!is_left && node.as_join(JoinKind::Full) == nullptr) || join_keys(node).empty()) return false;
  const ColumnSet left = ids_of(node.inputs[0]->columns);
  const ColumnSet right = ids_of(node.inputs[1]->columns);
  return std::ranges::any_of(node.as<Join>()->conditions, [&](const ExprPtr& condition) {
    return !oriented_comparison(condition, left, right) && !(is_left && uses_only(*condition, right));
  });
}

class DuckDbPlatform : public Platform {
 public:
  DuckDbPlatform(EmbeddedDatabase& database, const JobEnvironment& job)
      : database_(database),
        time_zone_(job.settings.text("time_zone")),
        rates_{.cores = static_cast<double>(job.settings.count("threads")), .run_ms = kRunMs} {}

  std::string name() const override { return kPlatform; }
  std::string kind() const override { return kPlatform; }

  std::optional<std::string> refusal(const Node& node) override { return sql_refusal(node, dialect()); }
  std::vector<Method> methods(const NodePtr& node, Estimates& estimates) override {
    if (const auto* raw = node->as<RawSql>(); raw != nullptr && !raw->is_whole_query())
      return {{{.cpu_ns = raw->cpu_ns}}};
    std::vector<Method> methods = relational_methods(node, kPlatform, kProfile, estimates);
    if (loops_despite_keys(*node)) {
      const double pairs = estimates.rows(node->inputs[0]).expected * estimates.rows(node->inputs[1]).expected;
      for (Method& method : methods) method.cost.cpu_ns += pairs * kProfile.loop_pair;
    }
    return methods;
  }
  Rates rates() override { return rates_; }

  std::vector<Conversion> conversions() override {
    return {{Channel::output_of(kPlatform), Channel::stream(), true, arrow_cost, rates_},
            {Channel::stream(), Channel::input_of(kPlatform), true, arrow_cost, rates_},
            {Channel::table(), Channel::input_of(kPlatform), true, arrow_cost, rates_}};
  }

  std::string describe(const Fragment& fragment) override { return describe_fragment(fragment); }

  void run(const Fragment& fragment, StageIo& io) override {
    std::unique_ptr<Statement> statement = take_kept(fragment);
    if (!statement) statement = std::make_unique<Statement>(fragment, database_, time_zone_);
    statement->run(io);
    if (!fragment.repeated || statement->stopped()) return;
    const std::lock_guard lock(mutex_);
    kept_[&fragment] = std::move(statement);
  }

  bool may_decline(const Fragment& fragment) override { return may_decline_files(fragment.root); }

  void end() override { kept_.clear(); }

 private:
  std::unique_ptr<Statement> take_kept(const Fragment& fragment) {
    const std::lock_guard lock(mutex_);
    return std::move(kept_[&fragment]);
  }

  EmbeddedDatabase& database_;
  std::string time_zone_;
  Rates rates_;

  std::mutex mutex_;
  std::map<const Fragment*, std::unique_ptr<Statement>> kept_;  ///< Of loops' bodies, between their runs.
};

}  // namespace

std::unique_ptr<Platform> make_platform(EmbeddedDatabase& database, const JobEnvironment& job) {
  return std::make_unique<DuckDbPlatform>(database, job);
}

}  // namespace dalang::duck
