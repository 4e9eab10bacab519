// Samples. Each chooses by position alone, so that a seed gives the same one however the input is cut up.

#include <numeric>

#include "broadcasts.h"
#include "dalang/native/draws.h"
#include "operators.h"

namespace dalang::native {
namespace {

/// The generator for each run of a sample.
class Seeder {
 public:
  Seeder(const Draw& body, const Setup& setup)
      : iterations_(setup.runtime, setup.broadcasts),
        seeded_(body.seed.has_value()),
        seed_(body.seed ? *body.seed : any_seed()) {}

  Random next() {
    numbers_.clear();
    for (const void* vector : iterations_.load()) {
      for (const int64_t iteration : *static_cast<const std::vector<int64_t>*>(vector)) numbers_.push_back(iteration);
    }
    return draw_generator(seeded_ ? seed_ : seed_++, numbers_);
  }

 private:
  BroadcastInputs iterations_;
  std::vector<int64_t> numbers_;
  bool seeded_;
  uint64_t seed_;
};

class BernoulliProducer final : public BatchProducer {
 public:
  BernoulliProducer(const Draw& body, const Setup& setup)
      : BatchProducer(setup.runtime, setup.label, setup.kernel.output),
        input_(setup.inputs[0]),
        seeder_(body, setup),
        fraction_(body.fraction) {}

  void emit(const Deliver& deliver) override {
    BernoulliDraw draw(fraction_, seeder_.next());
    auto chosen = type()->make_buffer();
    size_t bytes = 0;
    size_t passed = 0;
    input_->emit_objects([&](const Batch& batch) {
      const Elements objects = batch.objects();
      draw.choose(passed, objects.size, positions_);
      passed += objects.size;
      chosen->gather(objects, positions_);
      const Elements all = chosen->elements();
      bytes += type()->bytes(type()->slice(all, all.size - positions_.size(), positions_.size()));
      if (hurried_ ? all.size == 0 : all.size < kPartRows && bytes < runtime().share()) return;
      bytes = 0;
      deliver(Batch(std::exchange(chosen, type()->make_buffer())));
    });
    if (chosen->elements().size > 0) deliver(Batch(std::move(chosen)));
  }

  void hurry() override {
    hurried_ = true;
    input_->hurry();
  }

 private:
  ProducerPtr input_;
  Seeder seeder_;
  double fraction_;
  std::vector<uint32_t> positions_;
  bool hurried_ = false;
};

/// An object that enters is appended, so that they stay in order, and those that it displaces are dropped from time to
/// time.
class Reservoir {
 public:
  Reservoir(const Runtime& runtime, const ElementType& type, size_t size, Random random)
      : runtime_(runtime), type_(type), draw_(size, random), objects_(type.make_buffer()) {}

  void add(const Elements& elements) {
    entering_.clear();
    size_t stored = objects_->elements().size;
    while (draw_.next() < passed_ + elements.size) {
      entering_.push_back(static_cast<uint32_t>(draw_.next() - passed_));
      const size_t slot = draw_.enter();
      if (slot == slots_.size()) slots_.emplace_back();
      slots_[slot] = stored++;
    }
    passed_ += elements.size;
    objects_->gather(elements, entering_);
    bytes_ += type_.bytes(type_.slice(objects_->elements(), stored - entering_.size(), entering_.size()));
    if (stored > 2 * slots_.size()) compact();
    footprint_.set(runtime_.budget(), bytes_);
  }

  Batch finish() {
    compact();
    return Batch(std::move(objects_));
  }

 private:
  /// Each slot keeps its object, since the sample must not depend on when this happens.
  void compact() {
    const Elements all = objects_->elements();
    std::vector<size_t> places(all.size + 1);
    for (const size_t position : slots_) places[position + 1] = 1;
    auto kept = type_.make_buffer();
    kept->reserve(slots_.size());
    for (size_t position = 0; position < all.size; ++position) {
      if (places[position + 1] != 0) kept->append(type_.slice(all, position, 1));
    }
    std::partial_sum(places.begin(), places.end(), places.begin());
    for (size_t& position : slots_) position = places[position];
    objects_ = std::move(kept);
    bytes_ = type_.bytes(objects_->elements());
  }

  const Runtime& runtime_;
  const ElementType& type_;
  ReservoirDraw draw_;
  std::unique_ptr<ElementBuffer> objects_;
  std::vector<size_t> slots_;
  std::vector<uint32_t> entering_;
  size_t passed_ = 0;
  size_t bytes_ = 0;
  Footprint footprint_;
};

class ReservoirProducer final : public BatchProducer {
 public:
  ReservoirProducer(const Draw& body, const Setup& setup)
      : BatchProducer(setup.runtime, setup.label, setup.kernel.output),
        input_(setup.inputs[0]),
        seeder_(body, setup),
        size_(body.size) {}

  void emit(const Deliver& deliver) override {
    if (size_ <= 0) return;
    Reservoir reservoir(runtime(), *type(), static_cast<size_t>(size_), seeder_.next());
    input_->emit_objects([&](const Batch& batch) { reservoir.add(batch.objects()); });
    if (Batch sample = reservoir.finish(); sample.rows() > 0) deliver(std::move(sample));
  }

 private:
  ProducerPtr input_;
  Seeder seeder_;
  int64_t size_;
};

/// Cuts the input into stretches, decides how much of the sample each one has, and lets each part draw its own.
class FixedProducer final : public PartProducer {
 public:
  FixedProducer(const Draw& body, const Setup& setup)
      : PartProducer(setup.runtime, setup.label, setup.kernel.output),
        input_(setup.inputs[0]),
        seeder_(body, setup),
        size_(body.size),
        lanes_(setup.runtime.threads()) {}

  void produce(Consumer& consumer) override {
    if (size_ <= 0) return;
    const Held& held = input_->hold();
    if (held.rows() == 0) return;
    divide_draw(held.rows(), static_cast<size_t>(size_), seeder_.next(), stretches_);
    run_parts(runtime(), consumer, stretches_.size(), true,
              [&](size_t number, const Part& part, Receiver& out) { draw(held, stretches_[number], part, out); });
  }

 private:
  /// Each object misses the cache, so it is asked for a block before it is copied.
  static constexpr size_t kBlock = 32;
  static constexpr size_t kCacheLine = 64;
  static constexpr size_t kMostPrefetchedBytes = 256;

  struct Lane {
    std::vector<size_t> positions;
    std::vector<const void*> addresses;
    std::unique_ptr<ElementBuffer> block;
  };

  void draw(const Held& held, const DrawStretch& stretch, const Part& part, Receiver& out) {
    Lane& lane = lanes_.at(part.worker);
    if (!lane.block) lane.block = type()->make_buffer();
    stretch.choose(lane.positions);

    std::optional<Batch> loaded;
    lane.addresses.clear();
    size_t batch = held.batch_with(stretch.first);
    for (size_t i = 0; i < lane.positions.size();) {
      while (held.start_of(batch + 1) <= stretch.first + lane.positions[i]) ++batch;
      const Elements objects = held.objects(batch, loaded);
      const size_t start = held.start_of(batch);
      for (; i < lane.positions.size() && stretch.first + lane.positions[i] < start + objects.size; ++i) {
        lane.addresses.push_back(address_of(*type(), objects, stretch.first + lane.positions[i] - start));
      }
      if (!held.is_resident()) copy_out(lane, part, out);
    }
    copy_out(lane, part, out);
  }

  void copy_out(Lane& lane, const Part& part, Receiver& out) const {
    const size_t bytes = std::min(type()->size, kMostPrefetchedBytes);
    const auto block_at = [&](size_t first) {
      const auto rest = std::span(lane.addresses).subspan(std::min(first, lane.addresses.size()));
      return rest.first(std::min(kBlock, rest.size()));
    };
    for (size_t first = 0; first < lane.addresses.size(); first += kBlock) {
      part.halt->check();
      for (const void* address : block_at(first + kBlock)) {
        const auto* object = static_cast<const char*>(address);
        for (size_t offset = 0; offset < bytes; offset += kCacheLine) __builtin_prefetch(object + offset);
        __builtin_prefetch(object + bytes - 1);
      }
      lane.block->clear();
      lane.block->gather(block_at(first));
      out.push(lane.block->elements());
    }
    lane.addresses.clear();
  }

  ProducerPtr input_;
  Seeder seeder_;
  int64_t size_;
  std::vector<DrawStretch> stretches_;
  PerWorker<Lane> lanes_;
};

}  // namespace

ProducerPtr make_producer(const Draw& body, const Setup& setup) {
  if (body.method == Draw::Method::Bernoulli) return std::make_shared<BernoulliProducer>(body, setup);
  if (body.method == Draw::Method::Reservoir) return std::make_shared<ReservoirProducer>(body, setup);
  return std::make_shared<FixedProducer>(body, setup);
}

}  // namespace dalang::native
