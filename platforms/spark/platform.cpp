#include "platform.h"

#include <algorithm>

#include "costs.h"
#include "dalang/plan/properties.h"
#include "dalang/sqlgen/writer.h"
#include "direct.h"
#include "kept.h"
#include "results.h"
#include "scans.h"
#include "tuning.h"
#include "uploads.h"

namespace dalang::spark {
namespace {

/// Spark's estimate of a join's size is the product of its inputs', as an integer of any length. A loop that joins its
/// state with itself doubles that length in each iteration, until the driver does nothing but multiply.
constexpr double kMostFactors = 500;

const KeptRows* kept_input(const StageIo& io, size_t slot) {
  return slot < io.remote.size() ? dynamic_cast<const KeptRows*>(io.remote[slot].get()) : nullptr;
}

double size_factors(const Fragment& fragment, const StageIo& io) {
  std::map<const Node*, double> factors;
  for (const NodePtr& node : post_order(fragment.root)) {
    const auto* input = node->as<Input>();
    const KeptRows* kept = input != nullptr ? kept_input(io, input->slot) : nullptr;
    double own = kept != nullptr ? kept->factors() : 0;
    for (const NodePtr& below : node->inputs) {
      own = node->is<Join>() ? own + factors[below.get()] : std::max(own, factors[below.get()]);
    }
    factors[node.get()] = std::max(own, 1.0);
  }
  return factors[fragment.root.get()];
}

ComposedLeaf leaf_of(RelationPtr relation, std::optional<int64_t> rows) {
  return {std::move(relation), rows ? std::optional(static_cast<double>(*rows)) : std::nullopt};
}

ComposedLeaf leaf_of(const RelationPtr& relation) { return leaf_of(relation, counted_rows(*relation)); }

/// If the fragment only picks columns of kept rows, those columns, which take no job.
std::shared_ptr<const RemoteRows> picked_columns(const Fragment& fragment, const StageIo& io) {
  Exprs refs = make_refs(fragment.root->columns);
  const Node* node = fragment.root.get();
  for (; node->is<Project>() || node->is<Reuse>(); node = node->inputs[0].get()) {
    Substitution sources;
    for (const auto& [column, expr] :
         node->is<Project>() ? node->as<Project>()->computed : node->as<Reuse>()->columns) {
      sources[column.id] = expr;
    }
    for (ExprPtr& ref : refs) ref = substitute(ref, sources);
  }
  const auto* input = node->as<Input>();
  const KeptRows* kept = input != nullptr ? kept_input(io, input->slot) : nullptr;
  const bool are_plain = std::ranges::all_of(refs, [](const ExprPtr& ref) { return ref->as<ColumnRef>() != nullptr; });
  return kept != nullptr && are_plain ? kept->select(positions_in(input->columns, refs)) : nullptr;
}

/// Whether the rows come from a loop that only a limit above may end.
bool may_be_endless(const Node& node) {
  if (const auto* loop = node.as<Loop>()) return loop->ordered;
  const auto* limit = node.as<Limit>();
  if (node.is<Sort>() || (limit != nullptr && limit->count)) return false;
  return !node.inputs.empty() && is_ordered(node) && may_be_endless(*node.inputs[0]);
}

}  // namespace

/// One run of a fragment.
class SparkPlatform::Run final : public LeafSource {
 public:
  Run(SparkPlatform& platform, const Fragment& fragment, StageIo& io)
      : platform_(platform), job_(platform.job_), fragment_(fragment), io_(io) {}

  void finish() {
    const bool stays = fragment_.output == kept_channel() && io_.writer == nullptr;
    if (stays) io_.left = picked_columns(fragment_, io_);
    if (io_.left) return;
    platform_.functions_->begin_run(fragment_, io_);
    forget_changed_inputs();
    const RelationPtr relation = compose(fragment_, platform_.dialect_, *this);
    if (!stays) return deliver_rows(job_, fragment_, relation, io_);
    RelationPtr kept = checkpoint(relation, {io_.stop, io_.progress});
    double factors = size_factors(fragment_, io_);
    if (factors > kMostFactors) {
      kept = job_.client().checkpoint(kept, {io_.stop});  // Spark measures a checkpoint of a checkpoint.
      factors = 1;
    }
    io_.left = std::make_shared<KeptRows>(job_, kept, types_of(channel_fields(fragment_.root->columns)),
                                          counted_rows(*kept), factors);
  }

  ComposedLeaf input(const Input& input) override {
    const size_t slot = input.slot;
    if (const KeptRows* kept = kept_input(io_, slot)) return leaf_of(kept->relation(), kept->rows());
    const FragmentInput& spec = fragment_.inputs[slot];
    ComposedLeaf* lasting = fragment_.repeated && spec.lasting ? &platform_.lasting_.at(&fragment_)[slot] : nullptr;
    if (lasting != nullptr && lasting->relation) return *lasting;
    RelationPtr relation = read_directly(job_, spec, slot, io_);
    if (!relation) relation = upload(job_, spec, *io_.inputs[slot], io_.stop);
    if (lasting == nullptr) return leaf_of(relation);
    // Otherwise each iteration's request would carry the rows again, or read their files again.
    return *lasting = keeps_rows(job_) ? once(relation) : leaf_of(relation);
  }

  ComposedLeaf scan(const Node& node, bool ordered) override {
    ComposedLeaf leaf{scan_relation(job_, node, ordered)};
    const auto* scan = node.as<Scan>();
    const std::lock_guard lock(platform_.mutex_);
    if (scan != nullptr && platform_.most_rows_.contains(scan->table))
      leaf.most_rows = platform_.most_rows_[scan->table];
    return leaf;
  }

  RelationPtr function(const NodePtr& node, const RelationOf& relation_of) override {
    return platform_.functions_->relation(node, fragment_, io_, relation_of);
  }

  ComposedLeaf once(const RelationPtr& relation) override { return leaf_of(checkpoint(relation, {io_.stop})); }

 private:
  RelationPtr checkpoint(const RelationPtr& relation, const Watch& watch) {
    if (std::holds_alternative<SparkRelation::Checkpointed>(relation->what)) return relation;
    return job_.client().checkpoint(relation, watch);
  }

  void forget_changed_inputs() {
    if (!fragment_.repeated) return;
    LastingInputs& inputs = platform_.lasting_.at(&fragment_);
    for (size_t slot = 0; slot < inputs.size(); ++slot) {
      if (slot >= io_.unchanged.size() || !io_.unchanged[slot]) inputs[slot] = {};
    }
  }

  SparkPlatform& platform_;
  SparkJob& job_;
  const Fragment& fragment_;
  StageIo& io_;
};

SparkPlatform::SparkPlatform(SparkJob& job, std::shared_ptr<ExecutorSupplies> supplies)
    : job_(job),
      dialect_({.avoids = [&job](const std::string& feature) { return job.avoids(feature); },
                .in_utc = job.environment().settings.text("time_zone") == "UTC"}),
      functions_(host_functions(job, std::move(supplies))) {}

std::optional<std::string> SparkPlatform::refusal(const Node& node) {
  if (is_scan(node)) {
    if (auto reason = scan_refusal(job_, node)) return reason;
    const NodePtr filter = without_scan(node, 0);
    return filter->is<Filter>() ? sql_refusal(*filter, dialect_) : std::nullopt;
  }
  if (!node.inputs.empty() && may_be_endless(*node.inputs[0])) {
    return "it takes rows only whole, so a limit cannot end their loop there";
  }
  if (is_function(node)) return functions_->refusal(node);
  if (node.is<Reuse>()) {
    if (keeps_rows(job_) || may_repeat(node.inputs[0])) return std::nullopt;
    return "the cluster keeps losing the rows that it holds";
  }
  auto reason = sql_refusal(node, dialect_);
  if (!reason || !node.is<Extension>()) return reason;
  return functions_->refusal(node).value_or(*reason);
}

bool SparkPlatform::also_scans(const SourceTable& table) { return may_scan(table); }

std::vector<Method> SparkPlatform::methods(const NodePtr& node, Estimates& estimates) {
  if (is_function(*node)) return functions_->methods(node, estimates);
  if (const auto* scan = node->as<Scan>()) {
    const std::lock_guard lock(mutex_);
    most_rows_[scan->table] = estimates.table(*scan->table).rows.high;
  }
  return cluster_methods(node, estimates);
}

std::vector<Conversion> SparkPlatform::conversions() {
  std::vector<Conversion> all = result_conversions(job_);
  for (const auto& more : {upload_conversions(job_), kept_conversions(job_)})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

std::vector<Conversion> SparkPlatform::conversions_from(Platform& other) {
  return keeps_rows(job_) ? direct_conversions(job_, other) : std::vector<Conversion>();
}

std::optional<JdbcOffer> SparkPlatform::offer_writes() {
  return keeps_rows(job_) ? std::optional(direct_write_offer(job_, kept_channel())) : std::nullopt;
}

size_t SparkPlatform::begin(const std::vector<const Fragment*>& fragments) {
  tune_session(job_, fragments);
  check_scanned_files(job_, fragments);
  for (const Fragment* fragment : fragments) {
    if (fragment->repeated) lasting_[fragment].assign(fragment->inputs.size(), {});
  }
  return fragments.size();
}

void SparkPlatform::end() {
  lasting_.clear();
  functions_->end();
}

void SparkPlatform::admit(const FragmentInput& input, const Batch& batch) { admit_upload(input, batch); }

void SparkPlatform::run(const Fragment& fragment, StageIo& io) {
  declining(job_, [&] { Run(*this, fragment, io).finish(); });
}

bool SparkPlatform::may_decline(const Fragment& fragment) {
  // Rows that are kept can be lost, and those of any input may have to be kept.
  if (!fragment.inputs.empty() || fragment.output == kept_channel()) return true;
  const bool has_risky_node = std::ranges::any_of(post_order(fragment.root), [](const NodePtr& node) {
    if (is_function(*node)) return node->as<Extension>()->op->is_volatile;
    return node->is<Reuse>() ? !may_repeat(node->inputs[0]) : is_scan(*node) && scan_may_decline(*node);
  });
  return has_risky_node || spark::may_decline(describe(fragment));
}

}  // namespace dalang::spark
