#include "functions_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"
#include "dalang/text.h"
#include "types.h"

namespace dalang::spark {
namespace {

/// Spark cuts rows into tasks by their bytes. That leaves cores idle if each row takes much longer than its shuffle.
constexpr double kSlowRowNs = 10e3;
constexpr double kShuffledRowNs = 1e3;
/// A task with less work than this spends too much of its time on starting.
constexpr double kLeastTaskNs = 250e6;
/// More tasks than cores even out those that take longer.
constexpr double kTasksPerCore = 2;

/// It grows with the order of a relation's partitions and of the rows in each.
constexpr const char* kOrdinal = "monotonically_increasing_id() AS ordinal";

/// The fields of a chain's input, among the columns of a node.
class TakenColumns {
 public:
  TakenColumns(const Node& from, const Exprs& refs) : positions_(positions_in(from.columns, refs)) {
    std::vector<size_t> all(from.columns.size());
    std::iota(all.begin(), all.end(), 0);
    is_whole_ = positions_ == all;
  }

  bool is_whole() const { return is_whole_; }
  std::string first() const { return fmt::format("c{}", positions_.at(0)); }
  std::string list() const {
    std::vector<std::string> items;
    for (const size_t position : positions_) items.push_back(fmt::format("c{} AS c{}", position, items.size()));
    return items.empty() ? "TRUE AS c0" : join(items, ", ");
  }

 private:
  std::vector<size_t> positions_;
  bool is_whole_ = false;
};

bool has_column(const Node& node, const ExprPtr& expr) {
  const auto* ref = expr->as<ColumnRef>();
  return ref != nullptr && std::ranges::count(node.columns, ref->id, &Column::id) > 0;
}

/// The keys of a Sort by the runs' key, over its input's columns, if Spark orders their values as they are.
std::optional<std::string> plain_keys(const Node& node, const ExprPtr& run_key) {
  const auto* sort = node.as<Sort>();
  if (sort == nullptr || sort->limit || sort->keys.empty()) return std::nullopt;
  const Node& input = *node.inputs[0];
  std::vector<std::string> keys;
  for (const auto& [expr, descending, nulls_first] : sort->keys) {
    if (!has_column(input, expr) || !(expr->type.is_integer() || expr->type.id() == TypeId::Blob)) return std::nullopt;
    keys.push_back(fmt::format("c{} {} NULLS {}", positions_in(input.columns, {expr})[0], descending ? "DESC" : "ASC",
                               nulls_first ? "FIRST" : "LAST"));
  }
  if (sort->keys[0].expr->as<ColumnRef>()->id != run_key->as<ColumnRef>()->id) return std::nullopt;
  return join(keys, ", ");
}

/// Whether its rows come from a function, and so are already spread as that one's work asked.
bool follows_function(const Node& node) {
  if (node.is<Project>() || node.is<Filter>() || node.is<Hinted>()) return follows_function(*node.inputs[0]);
  return node.is<Extension>();
}

bool has_volatile_expression(const NodePtr& root) {
  bool found = false;
  for (const NodePtr& node : post_order(root)) {
    for_each_expr(node->op, [&](const ExprPtr& expr) { found |= is_volatile(*expr); });
  }
  return found;
}

class InputLayout {
 public:
  InputLayout(const worker::FusedFunctions& chain, const RelationOf& relation_of, ClusterJob& job)
      : chain_(chain),
        source_(chain.nodes[0]->inputs[0]),
        refs_(chain.nodes[0]->as<Extension>()->sources[0]),
        relation_of_(relation_of),
        job_(job) {}

  /// ORDER BY would not do: it cuts runs that have further keys, and computes its input twice to find its ranges.
  RelationPtr in_whole_runs(const ChainWork& work) const {
    const std::optional<std::string> keys = plain_keys(*source_, refs_[0]);
    const NodePtr& from = keys ? source_->inputs[0] : source_;
    const TakenColumns taken(*from, refs_);
    const RelationPtr rows = relation_of_(from);
    if (!chain_.keeps_order()) {
      const std::string order = keys.value_or(taken.first() + ", ordinal");
      return laid_out(rows, taken, fmt::format("REPARTITION({})", taken.first()), order, !keys);
    }
    // Finding ranges takes a job of its own, which a little work does not repay.
    const bool is_little = work.ns + work.rows * kShuffledRowNs < kLeastTaskNs;
    if (keys && !is_little && !source_->as<Sort>()->keys[0].descending) {
      return laid_out(rows, taken, fmt::format("REPARTITION_BY_RANGE({})", taken.first()), *keys, false);
    }
    return laid_out(rows, taken, "REPARTITION(1)", keys.value_or("ordinal"), !keys);
  }

  RelationPtr spread(const ChainWork& work, const std::stop_token& stop) const {
    const TakenColumns taken(*source_, refs_);
    const RelationPtr rows = relation_of_(source_);
    const int64_t tasks = tasks_for(work, *rows, stop);
    if (tasks < 2) return taken.is_whole() ? rows : select_from(taken.list(), rows, job_);
    // A collection or a text has an order that the plan does not know of.
    if (chain_.keeps_order() || is_ordered(*source_)) {
      return laid_out(rows, taken, fmt::format("REPARTITION_BY_RANGE({}, ordinal)", tasks), "ordinal", true);
    }
    return select_from(fmt::format("/*+ REPARTITION({}) */ {}", tasks, taken.list()), rows, job_);
  }

  /// Spark may run no task at all for an input without rows.
  RelationPtr never_empty(RelationPtr rows) const {
    std::vector<std::string> nulls;
    for (const Field& field : chain_.links[0].input)
      nulls.push_back(fmt::format("CAST(NULL AS {})", ddl_type(field.type)));
    const std::string name = job_.unique_name();
    const std::string text =
        fmt::format("SELECT *, FALSE AS idle FROM {0} UNION ALL SELECT {1}, TRUE WHERE NOT EXISTS (SELECT 1 FROM {0})",
                    name, join(nulls, ", "));
    return make_relation(SparkRelation::Query{text, {{name, std::move(rows)}}});
  }

 private:
  /// 0 leaves the rows where they are.
  int64_t tasks_for(const ChainWork& work, const SparkRelation& rows, const std::stop_token& stop) const {
    if (work.ns < 2 * kLeastTaskNs || work.ns < work.rows * kSlowRowNs || follows_function(*source_)) return 0;
    // Spark itself deals the rows of a request out to all its cores.
    if (std::holds_alternative<SparkRelation::Inline>(rows.what)) return 0;
    const auto cores = static_cast<double>(job_.client().width(stop));
    return static_cast<int64_t>(std::min({work.rows, work.ns / kLeastTaskNs, cores * kTasksPerCore}));
  }

  RelationPtr laid_out(RelationPtr rows, const TakenColumns& taken, const std::string& hint, const std::string& order,
                       bool needs_ordinal) const {
    const std::string name = job_.unique_name();
    const std::string from = needs_ordinal ? fmt::format("(SELECT *, {} FROM {})", kOrdinal, name) : name;
    const std::string text = fmt::format("SELECT {} FROM (SELECT * FROM (SELECT /*+ {} */ * FROM {}) SORT BY {})",
                                         taken.list(), hint, from, order);
    return make_relation(SparkRelation::Query{text, {{name, std::move(rows)}}});
  }

  const worker::FusedFunctions& chain_;
  const NodePtr& source_;
  const Exprs& refs_;
  const RelationOf& relation_of_;
  ClusterJob& job_;
};

}  // namespace

RelationPtr select_from(const std::string& list, RelationPtr input, ClusterJob& job) {
  const std::string name = job.unique_name();
  return make_relation(SparkRelation::Query{fmt::format("SELECT {} FROM {}", list, name), {{name, std::move(input)}}});
}

RelationPtr chain_input(const worker::FusedFunctions& chain, const ChainWork& work, const RelationOf& relation_of,
                        ClusterJob& job, const std::stop_token& stop) {
  const InputLayout layout(chain, relation_of, job);
  RelationPtr rows = chain.functions[0]->whole_runs ? layout.in_whole_runs(work) : layout.spread(work, stop);
  const bool needs_flush = std::ranges::any_of(chain.functions, &worker::Function::gives_from_nothing);
  if (!needs_flush) return rows;
  // The rows are read twice, and both readers must agree on whether there are any.
  if (has_volatile_expression(chain.nodes[0]->inputs[0])) rows = job.client().checkpoint(rows, {stop});
  return layout.never_empty(std::move(rows));
}

}  // namespace dalang::spark
