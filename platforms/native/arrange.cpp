// Sorting: consecutive stretches of the input are sorted in parallel, and then merged.

#include "merge.h"
#include "operators.h"

namespace dalang::native {
namespace {

/// One call of the kernel's sort cannot be cancelled, so it must not take long.
constexpr size_t kMostRunBytes = 32 << 20;

/// The state of one sort.
class Sorter {
 public:
  Sorter(const Runtime& runtime, const Label& label, Meter& meter, const ElementType& type, const Arrange& body)
      : runtime_(runtime),
        label_(label),
        meter_(meter),
        type_(type),
        body_(body),
        run_bytes_(std::min(runtime.share(), kMostRunBytes)),
        store_(type.fields, runtime.storage()) {}

  void add(Batch batch) {
    const Elements objects = batch.objects();
    rows_ += objects.size;
    bytes_ += batch.bytes() > 0 ? batch.bytes() : type_.bytes(objects);
    footprint_.set(runtime_.budget(), bytes_);
    pending_.push_back(std::move(batch));
    if (bytes_ >= run_bytes_ * runtime_.threads()) make_runs();
  }

  void finish(Consumer& consumer) {
    make_runs();
    while (runs_.size() > kMostMergedRuns && spilled_) merge_neighbours();
    merge_runs(runtime_, label_, type_, body_, runs_, consumer);
  }

 private:
  void make_runs() {
    if (rows_ == 0) return;
    const size_t for_threads = std::clamp<size_t>(rows_ / kPartRows, 1, runtime_.threads());
    const size_t each = divide_up(rows_, std::max(for_threads, bytes_ / run_bytes_));
    std::vector<std::optional<SortedRun>> made(divide_up(rows_, each));
    footprint_ = {};
    runtime_.for_each(made.size(), true, [&](const Part& part) {
      const size_t first = part.index * each;
      made[part.index].emplace(make_run(first, std::min(first + each, rows_), meter_.on(part.worker)));
    });
    for (auto& run : made) runs_.push_back(std::move(*run));
    pending_.clear();
    rows_ = 0;
    bytes_ = 0;
  }

  SortedRun make_run(size_t first, size_t end, Gauge& gauge) {
    auto buffer = type_.make_buffer();
    buffer->reserve(end - first);
    size_t start = 0;
    for (const Batch& batch : pending_) {
      const auto rows = static_cast<size_t>(batch.rows());
      const size_t from = std::max(first, start);
      const size_t to = std::min(end, start + rows);
      if (from < to) buffer->append(type_.slice(batch.objects(), from - start, to - from));
      start += rows;
    }
    gauge.take(end - first, true, [&] { label_.call([&] { body_.sort(buffer->elements()); }); });
    gauge.give(end - first, [] {});
    Batch sorted(std::move(buffer));
    if (runtime_.has_room(sorted.bytes())) return {runtime_, std::move(sorted)};
    spilled_ = true;
    SortedRun run(type_, store_);
    run.add(runtime_, sorted.objects());
    return run;
  }

  void merge_neighbours() {
    Collector collector(runtime_, type_);
    std::vector<SortedRun> longer;
    for (size_t first = 0; first < runs_.size(); first += kMostMergedRuns) {
      SortedRun& run = longer.emplace_back(type_, store_);
      const Deliver append = [&](const Batch& batch) { run.add(runtime_, batch.objects()); };
      const auto group = std::span(runs_).subspan(first, std::min(kMostMergedRuns, runs_.size() - first));
      merge_runs(runtime_, label_, type_, body_, group, collector.to(append));
    }
    runs_ = std::move(longer);
  }

  const Runtime& runtime_;
  const Label& label_;
  Meter& meter_;
  const ElementType& type_;
  const Arrange& body_;
  size_t run_bytes_;
  BatchStore store_;
  std::vector<Batch> pending_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
  Footprint footprint_;
  std::vector<SortedRun> runs_;
  std::atomic<bool> spilled_ = false;
};

class ArrangeProducer final : public PartProducer {
 public:
  ArrangeProducer(const Arrange& body, const Setup& setup)
      : PartProducer(setup.runtime, setup.label, setup.kernel.output),
        body_(body),
        meter_(setup.meter),
        input_(setup.inputs[0]) {}

  void produce(Consumer& consumer) override {
    meter_.begin();
    Sorter sorter(runtime(), label(), meter_, *type(), body_);
    input_->emit_objects([&](Batch batch) { sorter.add(std::move(batch)); });
    sorter.finish(consumer);
    meter_.end();
  }

 private:
  const Arrange& body_;
  Meter& meter_;
  ProducerPtr input_;
};

}  // namespace

ProducerPtr make_producer(const Arrange& body, const Setup& setup) {
  return std::make_shared<ArrangeProducer>(body, setup);
}

}  // namespace dalang::native
