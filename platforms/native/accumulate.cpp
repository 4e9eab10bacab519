// Keyed and global aggregation: partial results on each thread, then hash partitions, then one result for each.

#include "broadcasts.h"
#include "operators.h"
#include "partitions.h"

namespace dalang::native {
namespace {

/// A partial result starts out no bigger than a core's cache.
constexpr size_t kTrialBytes = 1 << 20;
/// If one object in so many has met its key in a table, a bigger table would reduce much more.
constexpr size_t kRepeatsWorthGrowing = 64;
/// Keys may also return in long cycles, so the table grows to this fraction of all that it has failed to reduce.
constexpr size_t kGrowthFraction = 16;
/// Smaller partial results are drained sooner than another thread could start.
constexpr size_t kParallelDrainBytes = 128 << 10;

/// Counts what passes.
class Tally final : public Receiver {
 public:
  explicit Tally(Receiver& next) : next_(next) {}
  void push(const Elements& elements) override {
    rows += elements.size;
    next_.push(elements);
  }
  size_t rows = 0;

 private:
  Receiver& next_;
};

/// Pre-aggregates on each worker, and drains into partitions.
class Partials final : public Consumer {
 public:
  Partials(const Runtime& runtime, const Label& label, Meter& meter, const Accumulate& body, Broadcasts broadcasts,
           Partitions& out)
      : runtime_(runtime),
        label_(label),
        meter_(meter),
        body_(body),
        broadcasts_(broadcasts),
        out_(out),
        lanes_(runtime.threads()) {}

  Receiver& begin_part(const Part& part) override {
    Lane& lane = lanes_.at(part.worker, *this);
    lane.begin(part);
    return lane;
  }

  void drain() {
    size_t bytes = 0;
    lanes_.for_each([&](const Lane& lane) { bytes += lane.bytes(); });
    runtime_.for_each(lanes_.size(), bytes >= kParallelDrainBytes, [&](const Part& part) {
      if (Lane* lane = lanes_.find(part.index)) lane->drain(part);
    });
  }

  void clear() { lanes_.clear(); }

 private:
  class Lane final : public Receiver {
   public:
    explicit Lane(Partials& owner) : owner_(owner), most_bytes_(std::min(kTrialBytes, owner.runtime_.share())) {}

    void begin(const Part& part) { part_ = part; }
    size_t bytes() const { return accumulator_ ? accumulator_->bytes() : 0; }

    void push(const Elements& elements) override {
      owner_.label_.call([&] {
        if (!accumulator_) accumulator_ = owner_.body_.make_partial();
        owner_.meter_.on(part_.worker).take(elements.size, true, [&] {
          accumulator_->add(0, elements, owner_.broadcasts_);
        });
      });
      rows_ += elements.size;
      const size_t held = accumulator_->bytes();
      footprint_.set(owner_.runtime_.budget(), held);
      if (held > most_bytes_) overflow(held);
    }

    /// Returns how many objects it gave.
    size_t drain(const Part& part) {
      if (std::exchange(rows_, 0) == 0) return 0;
      Tally tally(owner_.out_.begin_part(part));
      Outlet out(owner_.label_, tally, part);
      out.call([&] { accumulator_->drain(owner_.broadcasts_, out); });
      if (accumulator_->bytes() > std::min(kTrialBytes, most_bytes_ / 2)) accumulator_.reset();
      footprint_ = {};
      return tally.rows;
    }

   private:
    void overflow(size_t held) {
      const size_t taken = rows_;
      const size_t given = drain(part_);
      drained_bytes_ += held;
      const bool reduces = given + taken / kRepeatsWorthGrowing < taken;
      const size_t share = owner_.runtime_.share();
      most_bytes_ = reduces ? share : std::clamp(drained_bytes_ / kGrowthFraction, most_bytes_, share);
    }

    Partials& owner_;
    Part part_;
    std::unique_ptr<Accumulator> accumulator_;
    size_t rows_ = 0;
    size_t most_bytes_;
    size_t drained_bytes_ = 0;
    Footprint footprint_;
  };

  const Runtime& runtime_;
  const Label& label_;
  Meter& meter_;
  const Accumulate& body_;
  Broadcasts broadcasts_;
  Partitions& out_;
  PerWorker<Lane> lanes_;
};

/// The accumulator that gives the operator's objects, on one worker.
class Final {
 public:
  Final(const Runtime& runtime, const Label& label, Gauge& gauge, const Accumulate& body, Broadcasts broadcasts)
      : runtime_(runtime),
        label_(label),
        gauge_(gauge),
        takes_partials_(body.make_partial),
        broadcasts_(broadcasts),
        accumulator_(label.call(body.make)) {}

  void add(size_t input, const Elements& elements) {
    const auto add_them = [&] { label_.call([&] { accumulator_->add(input, elements, broadcasts_); }); };
    gauge_.take(elements.size, input == 0 && !takes_partials_, add_them);
    footprint_.set(runtime_.budget(), accumulator_->bytes());
  }

  void drain(const Part& part, Receiver& next) {
    Outlet out(label_, next, part, &gauge_);
    gauge_.end([&] { out.call([&] { accumulator_->drain(broadcasts_, out); }); });
    footprint_ = {};
  }

 private:
  const Runtime& runtime_;
  const Label& label_;
  Gauge& gauge_;
  bool takes_partials_;
  Broadcasts broadcasts_;
  std::unique_ptr<Accumulator> accumulator_;
  Footprint footprint_;
};

class AccumulateProducer final : public PartProducer {
 public:
  AccumulateProducer(const Accumulate& body, const Setup& setup)
      : PartProducer(setup.runtime, setup.label, setup.kernel.output),
        body_(body),
        meter_(setup.meter),
        inputs_(setup.inputs),
        broadcasts_(setup.runtime, setup.broadcasts),
        finals_(setup.runtime.threads()) {
    if (!body.make_partial && body.hashers.empty()) return;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const ElementType& type = body.make_partial ? *body.partial_type : *inputs_[i]->type();
      const Hasher hasher = body.hashers.empty() ? nullptr : body.hashers[i];
      partitions_.push_back(owned_.emplace_back(std::make_unique<Partitions>(runtime(), label(), type, hasher)).get());
    }
    if (body.make_partial) partials_.emplace(runtime(), label(), meter_, body, broadcasts_.loaded(), *partitions_[0]);
  }

  void produce(Consumer& consumer) override {
    if (std::exchange(running_, true)) release();
    meter_.begin();
    broadcasts_.load();
    if (partials_) {
      inputs_[0]->produce(*partials_);
      partials_->drain();
    } else if (partitions_.empty()) {
      add_in_order();
    } else {
      for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i]->produce(*partitions_[i]);
    }
    std::ranges::all_of(partitions_, &Partitions::is_small) ? finish_whole(consumer) : finish_partitions(consumer);
    running_ = false;
    meter_.end();
  }

 private:
  Final& final_of(size_t worker) {
    return finals_.at(worker, runtime(), label(), meter_.on(worker), body_, broadcasts_.loaded());
  }

  void add_in_order() {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      inputs_[i]->emit_objects([&](const Batch& batch) { final_of(0).add(i, batch.objects()); });
    }
  }

  void finish_whole(Consumer& consumer) {
    for (size_t i = 0; i < partitions_.size(); ++i) {
      partitions_[i]->drain_small([&](const Elements& elements) { final_of(0).add(i, elements); });
      partitions_[i]->clear();
    }
    run_parts(runtime(), consumer, 1, false,
              [&](size_t, const Part& part, Receiver& out) { final_of(0).drain(part, out); });
    if (partitions_.empty()) finals_.clear();
  }

  void finish_partitions(Consumer& consumer) {
    for (Partitions* input : partitions_) input->seal();
    run_parts(runtime(), consumer, partitions_[0]->size(), true, [&](size_t number, const Part& part, Receiver& out) {
      Final& final = final_of(part.worker);
      visit_partition(runtime(), partitions_, 0, number, part, [&](const PartitionSet& inputs, size_t partition) {
        for (size_t i = 0; i < inputs.size(); ++i) {
          inputs[i]->drain(partition, part, [&](const Elements& block) { final.add(i, block); });
        }
        final.drain(part, out);
      });
    });
    finals_.clear();
    for (Partitions* input : partitions_) input->clear();
  }

  /// Drops what a run that was cut short has left.
  void release() {
    if (partials_) partials_->clear();
    finals_.clear();
    for (Partitions* input : partitions_) input->clear();
  }

  const Accumulate& body_;
  Meter& meter_;
  std::vector<ProducerPtr> inputs_;
  BroadcastInputs broadcasts_;
  std::vector<std::unique_ptr<Partitions>> owned_;
  PartitionSet partitions_;
  std::optional<Partials> partials_;
  PerWorker<Final> finals_;
  bool running_ = false;
};

}  // namespace

ProducerPtr make_producer(const Accumulate& body, const Setup& setup) {
  return std::make_shared<AccumulateProducer>(body, setup);
}

}  // namespace dalang::native
