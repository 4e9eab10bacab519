#include "context/function_trials.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "context/input_samples.h"
#include "dalang/native/kernel.h"
#include "dalang/timed_stop.h"

namespace dalang {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A sample is at most this share of its input, so that it adds little to the calls of the run itself.
constexpr double kMostShare = 1.0 / 32;
constexpr double kLeastRows = 256;
constexpr double kMostRows = 4096;
/// The function gets one row, and then ever more, for as long as the next step would end within its time.
constexpr int64_t kGrowth = 4;
constexpr auto kFunctionTime = 20ms;
/// A step that takes far longer than those before it is stopped, and after this no other trial of the job begins.
constexpr auto kJobTime = 300ms;
/// A flat_map may give rows without end, for a limit to cut.
constexpr int64_t kMostRowsOut = 1 << 18;
/// Fewer calls than this tell only what one costs.
constexpr int64_t kTellingRows = 16;

/// Those that take each element by itself. None writes, and none depends on how its input is cut into parts.
bool is_tried(const Node& node) {
  constexpr std::string_view kNames[] = {"filter",     "map",  "flat_map", "key_by",
                                         "map_values", "keys", "values",   "owned"};
  const auto* extension = node.as<Extension>();
  if (extension == nullptr || node.inputs.size() != 1 || extension->op->is_volatile) return false;
  const auto* kernel = extension->op->find<native::Kernel>();
  return kernel != nullptr && std::holds_alternative<native::Transform>(kernel->body) &&
         std::ranges::find(kNames, extension->op->name) != std::end(kNames);
}

/// So many rows from `first` on, without copying them.
RowSample slice(const RowSample& sample, int64_t first, int64_t count) {
  RowSample part{sample.columns};
  for (const Batch& batch : sample.batches) {
    const int64_t rows = std::min(batch.rows() - first, count);
    if (const ElementType* type = batch.element_type(); rows > 0 && type != nullptr) {
      const Elements some = type->slice({batch.objects().data}, static_cast<size_t>(first), static_cast<size_t>(rows));
      part.batches.emplace_back(*type, some, std::make_shared<const Batch>(batch));
    } else if (rows > 0) {
      part.batches.emplace_back(batch.view(first, rows), types_of(channel_fields(sample.columns)));
    }
    count -= std::max<int64_t>(rows, 0);
    first = std::max<int64_t>(first - batch.rows(), 0);
  }
  return part;
}

/// The sample under the names that a node gives its columns, if that is all the node does.
std::optional<RowSample> renamed(RowSample sample, const std::vector<Computed>& computed) {
  for (const auto& [column, expr] : computed) {
    const auto* ref = expr->as<ColumnRef>();
    const auto found = ref != nullptr ? std::ranges::find(sample.columns, ref->id, &Column::id) : sample.columns.end();
    if (found == sample.columns.end()) return std::nullopt;
    *found = column;
  }
  return sample;
}

struct Trial {
  int64_t rows_in = 0;
  RowSample output;
  std::optional<double> call_ns;
};

/// The rows out for each row in, within three standard deviations.
Cardinality share_of(const Trial& trial, bool only_drops) {
  const auto in = static_cast<double>(trial.rows_in);
  const auto out = static_cast<double>(trial.output.rows());
  // A flat_map's rows come in clumps, so they tell no more than the calls that gave them.
  const double error = 3 * std::sqrt(out * std::max(out / in, 1.0));
  Cardinality share{std::max(out, 0.5) / in, std::max(out - error, 0.0) / in, (out + error + 3) / in, 0.9};
  if (!trial.output.is_random) {
    // All or none of the first rows pass a test on whatever the table is sorted by.
    constexpr double kSpread = 4;
    share = {share.expected, out == in ? 0 : share.low / kSpread, out == 0 ? 1 : share.high * kSpread, 0.7};
  }
  if (only_drops) share.high = std::min(share.high, 1.0);
  return share;
}

class Trials {
 public:
  Trials(const PlanningTools& tools, const OptimizerOptions& options)
      : sampler_(tools, options.platforms), stop_(tools.stop) {}

  Observation observe(const NodePtr& node, const Cardinality& input) {
    const double rows = std::min(input.expected * kMostShare, kMostRows);
    if (!is_tried(*node) || rows < kLeastRows) return {};
    const auto start = Clock::now();
    const std::optional<Trial>& trial = trial_of(node, static_cast<int64_t>(rows));
    spent_ += Clock::now() - start;
    if (!trial) return {};

    const std::string& name = node->as<Extension>()->op->name;
    if ((name != "filter" && name != "flat_map") || trial->rows_in < kTellingRows) return {{}, trial->call_ns};
    const Cardinality share = share_of(*trial, name == "filter");
    return {Cardinality{input.expected * share.expected, input.low * share.low, input.high * share.high,
                        std::min(input.confidence, share.confidence)},
            trial->call_ns};
  }

 private:
  /// Each function is tried once in a job, however often that is planned.
  const std::optional<Trial>& trial_of(const NodePtr& node, int64_t rows) {
    const auto [entry, is_new] = trials_.try_emplace(node->as<Extension>()->op);
    if (!is_new || spent_ > kJobTime) return entry->second;
    try {
      if (const auto input = sample_of(node->inputs[0], rows)) entry->second = run(*node, *input, rows);
    } catch (...) {
      // The run reports the error, if it gets to that row.
      if (stop_.stop_requested()) throw Cancelled();
    }
    return entry->second;
  }

  std::optional<RowSample> sample_of(const NodePtr& node, int64_t rows) {
    if (is_tried(*node)) {
      const std::optional<Trial>& trial = trial_of(node, rows);
      if (!trial) return std::nullopt;
      return RowSample{node->as<Extension>()->columns, trial->output.batches, trial->output.is_random};
    }
    if (auto own = sampler_.sample(node, rows)) return own;
    const auto* project = node->as<Project>();
    const auto* reuse = node->as<Reuse>();
    if (project == nullptr && reuse == nullptr && !node->is<Hinted>()) return std::nullopt;
    std::optional<RowSample> input = sample_of(node->inputs[0], rows);
    if (!input || node->is<Hinted>()) return input;
    return renamed(std::move(*input), project != nullptr ? project->computed : reuse->columns);
  }

  std::optional<Trial> run(const Node& node, const RowSample& input, int64_t most_rows) const {
    const int64_t rows = std::min(input.rows(), most_rows);
    if (rows == 0) return std::nullopt;
    Trial trial{.output = {.columns = node.as<Extension>()->columns, .is_random = input.is_random}};
    SampleSink sink(trial.output, kMostRowsOut);
    const TimedStop timed(kJobTime, stop_);
    const auto deadline = Clock::now() + kFunctionTime;
    double last_ns = INFINITY;
    for (int64_t step = 1; trial.rows_in < rows; step *= kGrowth) {
      const RowSample part = slice(input, trial.rows_in, std::min(step, rows - trial.rows_in));
      const auto whole_batches = std::ssize(trial.output.batches);
      std::optional<FunctionFigures> figures;
      try {
        figures = sampler_.run(node, &part, sink, timed.token());
      } catch (const SampleSink::Full&) {
        trial.output.batches.erase(trial.output.batches.begin() + whole_batches, trial.output.batches.end());
        break;
      }
      trial.rows_in += part.rows();
      const double ns = figures ? figures->ns / static_cast<double>(part.rows()) : 0;
      // The first calls find nothing in the caches, and any step may be interrupted.
      if (figures) trial.call_ns = std::min(ns, std::exchange(last_ns, ns));
      const std::chrono::duration<double, std::nano> next(trial.call_ns.value_or(0) *
                                                          static_cast<double>(step * kGrowth));
      if (Clock::now() + next > deadline) break;
    }
    return trial;
  }

  InputSampler sampler_;
  std::stop_token stop_;
  std::map<std::shared_ptr<const CustomOperator>, std::optional<Trial>> trials_;
  Clock::duration spent_{};
};

}  // namespace

void allow_function_trials(const PlanningTools& tools, OptimizerOptions& options) {
  options.try_function = [trials = std::make_shared<Trials>(tools, options)](
                             const NodePtr& node, const Cardinality& input) { return trials->observe(node, input); };
}

}  // namespace dalang
