#include "context/input_samples.h"

#include <algorithm>
#include <filesystem>
#include <random>

#include "dalang/native/kernel.h"
#include "dalang/plan/effects.h"
#include "dalang/timed_stop.h"
#include "executor/execution.h"

namespace dalang {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds kReadTime{250};
constexpr size_t kMostBytes = 8 << 20;
/// What the plan of a sample takes every table to have, so that it moves the limit as near to it as it can.
constexpr double kManyRows = 1e7;

class SampleReader final : public BatchReader {
 public:
  explicit SampleReader(const RowSample* sample) : sample_(sample) {}
  std::optional<Batch> next() override {
    return next_ < sample_->batches.size() ? std::optional(sample_->batches[next_++]) : std::nullopt;
  }

 private:
  const RowSample* sample_;
  size_t next_ = 0;
};

/// A pipe's lines would be used up, and a glob may match one.
bool can_be_read_twice(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return fs::is_regular_file(path, error);
  return std::ranges::none_of(fs::recursive_directory_iterator(path, error),
                              [&](const fs::directory_entry& entry) { return entry.is_other(error); });
}

RowSample random_elements(const Extension& extension, const native::Collection& collection, const ElementType& type,
                          int64_t rows) {
  std::mt19937_64 random(collection.elements.size);  // The same program gets the same plan.
  auto chosen = type.make_buffer();
  size_t bytes = 0;
  for (int64_t i = 0; i < rows && bytes < kMostBytes && collection.elements.size > 0; ++i) {
    const Elements one = type.slice({collection.elements.data}, random() % collection.elements.size, 1);
    bytes += type.bytes(one);
    chosen->append(one);
  }
  Batch batch = type.borrows ? type.encode(chosen->elements(), false) : Batch(std::move(chosen));
  return {extension.columns, {std::move(batch)}, true};
}

/// The same rows without hints and sharing, if the first of them come without reading the rest. Else null.
NodePtr as_streamed_scan(const NodePtr& node) {
  if (!node->is<Scan>() && !node->is<Filter>() && !node->is<Project>() && !node->is<Reuse>() && !node->is<Hinted>()) {
    return nullptr;
  }
  bool changing = false;
  for_each_expr(node->op, [&](const ExprPtr& expr) { changing |= is_volatile(*expr); });
  if (changing) return nullptr;
  if (node->is<Scan>()) return node;
  NodePtr input = as_streamed_scan(node->inputs[0]);
  if (!input || node->is<Hinted>()) return input;
  const auto* reuse = node->as<Reuse>();
  return make_node(reuse != nullptr ? Operator(Project{reuse->columns}) : node->op, {input}, node->columns);
}

/// One whose columns are new to the plan.
ColumnFactory factory_after(const NodePtr& root) {
  ColumnId last = 0;
  for (const NodePtr& node : post_order(root)) {
    for (const Column& column : available_columns(node->op, node->inputs)) last = std::max(last, column.id);
  }
  ColumnFactory factory;
  for (ColumnId id = 0; id < last;) id = factory.make("", TypeId::Boolean).id;
  return factory;
}

}  // namespace

int64_t RowSample::rows() const {
  int64_t total = 0;
  for (const Batch& batch : batches) total += batch.rows();
  return total;
}

void SampleSink::push(Batch batch) {
  bytes_ += batch.bytes();
  sample_.batches.push_back(std::move(batch));
  if (sample_.rows() >= enough_rows_ || bytes_ >= kMostBytes) throw Full();
}

InputSampler::InputSampler(const PlanningTools& tools, std::vector<PlatformChoice> platforms)
    : platforms_(std::move(platforms)), storage_(tools.storage), stop_(tools.stop) {
  // Planning never waits for a cluster.
  std::erase_if(platforms_, std::mem_fn(&PlatformChoice::cluster));
  for (PlatformChoice& choice : platforms_) choice.preferred = false;
}

std::optional<RowSample> InputSampler::sample(const NodePtr& node, int64_t rows) const {
  const auto* extension = node->as<Extension>();
  if (extension == nullptr) {
    const NodePtr scan = as_streamed_scan(node);
    if (!scan || scan->columns.empty()) return std::nullopt;
    return first_rows(scan, rows, TimedStop(kReadTime, stop_).token());
  }
  const auto* kernel = extension->op->find<native::Kernel>();
  if (kernel == nullptr || extension->op->is_volatile) return std::nullopt;
  if (const auto* collection = std::get_if<native::Collection>(&kernel->body)) {
    return random_elements(*extension, *collection, *kernel->output, rows);
  }
  const auto* text = std::get_if<native::TextFiles>(&kernel->body);
  if (text == nullptr || !can_be_read_twice(text->path)) return std::nullopt;
  return first_lines(*node, rows, TimedStop(kReadTime, stop_).token());
}

std::optional<FunctionFigures> InputSampler::run(const Node& node, const RowSample* input, BatchSink& output,
                                                 const std::stop_token& stop) const {
  Fragment fragment;
  Nodes inputs;
  SampleReader reader(input);
  StageIo io{.output = output, .stop = stop};
  if (input != nullptr) {
    inputs.push_back(make_node(Input{0, input->columns}));
    fragment.inputs.push_back({input->columns, Channel::table()});
    io.inputs.push_back(&reader);
  }
  fragment.root = make_node(node.op, std::move(inputs));
  const auto runs_it = [&](const PlatformChoice& choice) {
    return choice.embedded && choice.may_compute && choice.platform->kind() == "native";
  };
  const auto choice = std::ranges::find_if(platforms_, runs_it);
  if (choice == platforms_.end()) throw QueryError("no platform may run a function in this process");
  choice->platform->run(fragment, io);
  const auto figures = io.functions.find(fragment.root.get());
  return figures != io.functions.end() ? std::optional(figures->second) : std::nullopt;
}

RowSample InputSampler::first_lines(const Node& node, int64_t rows, const std::stop_token& stop) const {
  RowSample sample{node.as<Extension>()->columns};
  SampleSink sink(sample, rows);
  try {
    run(node, nullptr, sink, stop);
  } catch (const SampleSink::Full&) {
    return sample;
  }
  return sample;
}

RowSample InputSampler::first_rows(const NodePtr& node, int64_t rows, const std::stop_token& stop) const {
  OptimizerOptions options{.platforms = platforms_};
  options.statistics = [](const std::vector<TableUse>& uses) {
    return std::vector(uses.size(), TableStatistics{.rows = Cardinality::exact(kManyRows)});
  };
  const NodePtr root = make_node(Limit{rows}, {node});
  const PlacedPlan plan = place({root, root->columns, factory_after(root)}, options).placed;

  RowSample sample{plan.stages[plan.results[0].stage].fragment.root->columns};
  Execution execution(plan, {storage_, 1}, stop);
  for (size_t bytes = 0; bytes < kMostBytes;) {
    std::optional<Batch> batch = execution.result(0).next();
    if (!batch) break;
    bytes += batch->bytes();
    sample.batches.push_back(std::move(*batch));
  }
  return sample;
}

}  // namespace dalang
