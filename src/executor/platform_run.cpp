#include "executor/platform_run.h"

#include <algorithm>
#include <utility>

#include "dalang/platform/file_offer.h"

namespace dalang {
namespace {

/// Counts what a stage reads of an input. Rows that were left elsewhere are fetched on the first read.
class InputReader : public BatchReader {
 public:
  InputReader(StageRun& run, size_t slot, std::shared_ptr<const LeftRows> left, const FetchLeftRows& fetch)
      : run_(run), slot_(slot), input_(run.inputs[slot]), left_(std::move(left)), fetch_(fetch) {
    if (!left_) reader_ = input_.producer->output.reader(run.stop.get_token(), run.waited);
  }

  std::optional<Batch> next() override {
    if (left_) fall_back();
    auto batch = reader_->next();
    if (batch) {
      input_.rows += batch->rows();
      input_.bytes += static_cast<int64_t>(batch->bytes());
    }
    return batch;
  }

  /// For when the stage has ended.
  bool has_fetched() const { return fetched_ != nullptr; }

 private:
  void fall_back() {
    const std::scoped_lock lock(mutex_);
    if (reader_) return;
    const SharedRows rows = fetch_(*left_, run_.stop.get_token());
    for (size_t i = 0; i < rows->batches(); ++i) {
      run_.stage.platform->admit(run_.stage.fragment.inputs[slot_], rows->at(i));
    }
    --input_.taken_directly;
    fetched_ = rows;
    reader_ = rows->reader(run_.stop.get_token());
  }

  StageRun& run_;
  const size_t slot_;
  StageRun::InputRun& input_;
  const std::shared_ptr<const LeftRows> left_;
  const FetchLeftRows& fetch_;
  std::mutex mutex_;
  SharedRows fetched_;
  std::unique_ptr<BatchReader> reader_;
};

void add_remark(StageRun& run, std::string remark) {
  const std::scoped_lock lock(run.findings_mutex);
  if (std::ranges::count(run.remarks, remark) == 0) run.remarks.push_back(std::move(remark));
}

void add_function_figures(StageRun& run, const StageIo& io) {
  if (io.functions.empty()) return;
  const std::scoped_lock lock(run.findings_mutex);
  for (const auto& [node, figures] : io.functions) {
    FunctionFigures& total = run.functions[node];
    total = {total.rows_in + figures.rows_in, total.rows_out + figures.rows_out, total.ns + figures.ns};
  }
}

}  // namespace

void run_on_platform(StageRun& run, const FetchLeftRows& fetch, std::function<void(const std::exception_ptr&)> fail) {
  const Fragment& fragment = run.stage.fragment;
  std::vector<std::optional<InputReader>> readers(run.inputs.size());
  StageIo io{{}, run.output, run.stop.get_token()};
  io.writer = run.writer;
  io.files = run.files;
  io.fail = std::move(fail);
  io.progress = [&run](double share) { run.share_done = share; };
  io.remark = [&run](std::string remark) { add_remark(run, std::move(remark)); };
  io.remote.resize(run.inputs.size());
  for (size_t slot = 0; slot < run.inputs.size(); ++slot) {
    StageRun::InputRun& input = run.inputs[slot];
    const StageOutput& produced = input.producer->output;
    const bool unchanged = std::exchange(input.version_read, produced.version()) == produced.version();
    const auto left = fragment.inputs[slot].direct ? produced.value().left : nullptr;
    io.unchanged.push_back(unchanged);
    io.inputs.push_back(&readers[slot].emplace(run, slot, left, fetch));
    if (!left) continue;
    io.remote[slot] = left->remote();
    if (!unchanged) ++input.taken_directly;
  }

  run.stage.platform->run(fragment, io);

  for (size_t slot = 0; slot < run.inputs.size(); ++slot) {
    if (!io.remote[slot] || io.unchanged[slot] || readers[slot]->has_fetched()) continue;
    run.inputs[slot].rows += io.remote[slot]->rows().value_or(0);
  }
  add_function_figures(run, io);
  if (io.files != nullptr && io.files->written) run.output.count(io.files->written->rows);
  if (io.left) run.output.leave(std::move(io.left), fragment.output);
}

}  // namespace dalang
