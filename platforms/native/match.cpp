// Joins. The left side streams past a right side that fits in memory; otherwise the right side is taken in pieces.

#include "broadcasts.h"
#include "link.h"
#include "operators.h"
#include "partitions.h"

namespace dalang::native {
namespace {

/// The work of a cross product for each pair.
constexpr double kPairNs = 5;

/// Right objects and the matcher over them.
class RightSide {
 public:
  RightSide(const Runtime& runtime, const ElementType& type) : runtime_(runtime), objects_(type.make_buffer()) {}

  size_t rows() const { return objects_->elements().size; }
  size_t bytes() const { return bytes_; }
  Elements objects() const { return objects_->elements(); }
  void reserve(size_t rows) { objects_->reserve(rows); }

  void add(const Elements& elements) {
    bytes_ += objects_->type().bytes(elements);
    footprint_.set(runtime_.budget(), bytes_);
    objects_->append(elements);
  }

  void build(const Label& label, const Match& body) {
    matcher_.reset();
    matcher_ = label.call([&] { return make_matcher(body); });
  }

  /// Whether a matcher that has been used may give other objects than a new one. It cannot if the join makes nothing of
  /// unmatched right objects, which one that is finished at once shows.
  bool remembers_matches(const Label& label, const Match& body) {
    if (label.calls_function) return true;
    if (!gives_unmatched_) {
      struct : Receiver {
        void push(const Elements& elements) override { any = any || elements.size > 0; }
        bool any = false;
      } given;
      make_matcher(body)->finish(given);
      gives_unmatched_ = given.any;
    }
    return *gives_unmatched_;
  }

  std::unique_ptr<Transformer> prober() const { return matcher_->prober(); }

  void finish(const Label& label, Meter& meter, const Part& part, Receiver& next) {
    Outlet out(label, next, part, &meter.on(part.worker));
    out.call([&] { matcher_->finish(out); });
  }

 private:
  std::unique_ptr<Matcher> make_matcher(const Match& body) const { return body.make({objects().data, rows()}); }

  const Runtime& runtime_;
  std::unique_ptr<ElementBuffer> objects_;
  size_t bytes_ = 0;
  Footprint footprint_;
  std::unique_ptr<Matcher> matcher_;
  std::optional<bool> gives_unmatched_;
};

class MatchProducer final : public PartProducer {
 public:
  MatchProducer(const Match& body, const Setup& setup)
      : PartProducer(setup.runtime, setup.label, setup.kernel.output),
        body_(body),
        meter_(setup.meter),
        left_(setup.inputs[0]),
        right_(setup.inputs[1]),
        replayed_left_(make_replay(setup.runtime, setup.label, left_)),
        broadcasts_(setup.runtime, setup.broadcasts),
        feeder_(setup.runtime, *left_->type(), setup.label),
        link_(setup.runtime, setup.label, setup.meter, [this] { return built_->prober(); }) {}

  void produce(Consumer& consumer) override {
    meter_.begin();
    link_.to(consumer, broadcasts_.load());
    if (built_version_ != right_->version()) {
      drop_built();
      if (!read_right()) return is_cross() ? cross_in_blocks(consumer) : join_partitions(consumer);
      built_->build(label(), body_);
      built_version_ = right_->version();
    } else if (built_->remembers_matches(label(), body_)) {
      link_.clear();
      built_->build(label(), body_);
    }
    probe(*left_, consumer);
    if (!right_->is_lasting()) drop_built();
    meter_.end();
  }

 private:
  bool is_cross() const { return body_.hash_left == nullptr; }
  size_t most_bytes() const { return runtime().share() * runtime().threads(); }

  void drop_built() {
    link_.clear();
    built_.reset();
    built_version_ = 0;
  }

  /// Into built_ if it fits, which it returns, and else into overflow_.
  bool read_right() {
    const ElementType& type = *right_->type();
    overflow_.reset();
    built_.emplace(runtime(), type);
    right_->emit_objects([&](const Batch& batch) {
      if (!built_) return overflow_->add(batch);
      built_->add(batch.objects());
      if (built_->bytes() <= most_bytes()) return;
      overflow_.emplace(runtime(), type.fields);
      const size_t rows = std::max<size_t>(built_->rows() * (runtime().share() / 2) / built_->bytes(), 1);
      for_each_slice(type, built_->objects(), rows, [&](const Elements& slice) {
        auto objects = type.make_buffer();
        objects->append(slice);
        overflow_->add(Batch(std::move(objects)));
      });
      built_.reset();
    });
    return built_.has_value();
  }

  void probe(Producer& left, Consumer& consumer) {
    if (is_cross() && built_->rows() > kLeastPartRows) {
      feeder_.feed(left, link_, static_cast<double>(built_->rows()) * kPairNs);
    } else {
      left.produce(link_);
    }
    run_parts(runtime(), consumer, 1, false,
              [&](size_t, const Part& part, Receiver& out) { built_->finish(label(), meter_, part, out); });
  }

  /// It reads the left rows many times, so it does not end the meter.
  void cross_in_blocks(Consumer& consumer) {
    const auto run_block = [&] {
      built_->build(label(), body_);
      probe(*replayed_left_, consumer);
      drop_built();
    };
    overflow_->drain([&](const Batch& batch) {
      for_each_slice(*right_->type(), batch.objects(), kLeastPartRows, [&](const Elements& slice) {
        if (!built_) built_.emplace(runtime(), *right_->type());
        built_->add(slice);
        if (built_->bytes() >= most_bytes()) run_block();
      });
    });
    if (built_) run_block();
  }

  void join_partitions(Consumer& consumer) {
    Partitions left(runtime(), label(), *left_->type(), body_.hash_left);
    Partitions right(runtime(), label(), *right_->type(), body_.hash_right);
    runtime().for_each(overflow_->batches(), true, [&](const Part& part) {
      std::optional<Batch> loaded;
      right.begin_part(part).push(overflow_->objects(part.index, loaded));
    });
    overflow_.reset();
    right.seal();
    left_->produce(left);
    left.seal();
    run_parts(runtime(), consumer, left.size(), true, [&](size_t number, const Part& part, Receiver& out) {
      visit_partition(runtime(), {&left, &right}, 1, number, part, [&](const PartitionSet& sides, size_t partition) {
        join_partition(sides, partition, part, out);
      });
    });
    meter_.end();
  }

  void join_partition(const PartitionSet& sides, size_t partition, const Part& part, Receiver& next) const {
    RightSide side(runtime(), *right_->type());
    side.reserve(sides[1]->rows(partition));
    sides[1]->drain(partition, part, [&](const Elements& block) { side.add(block); });
    side.build(label(), body_);
    const auto prober = label().call([&] { return side.prober(); });
    Gauge& gauge = meter_.on(part.worker);
    Outlet out(label(), next, part, &gauge);
    sides[0]->drain(partition, part, [&](const Elements& block) {
      gauge.take(block.size, true, [&] { out.call([&] { prober->push(block, broadcasts_.loaded(), out); }); });
    });
    out.call([&] { prober->end_part(broadcasts_.loaded(), out); });
    side.finish(label(), meter_, part, next);
  }

  const Match& body_;
  Meter& meter_;
  ProducerPtr left_;
  ProducerPtr right_;
  ProducerPtr replayed_left_;
  BroadcastInputs broadcasts_;
  Feeder feeder_;
  std::optional<Held> overflow_;
  std::optional<RightSide> built_;
  uint64_t built_version_ = 0;
  Link link_;
};

}  // namespace

ProducerPtr make_producer(const Match& body, const Setup& setup) {
  return std::make_shared<MatchProducer>(body, setup);
}

}  // namespace dalang::native
