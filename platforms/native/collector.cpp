#include "collector.h"

namespace dalang::native {
namespace {

constexpr size_t kBatchBytes = 1 << 20;

}  // namespace

class Collector::Lane final : public Receiver {
 public:
  explicit Lane(Collector& owner) : owner_(owner), most_bytes_(std::min(kBatchBytes, owner.runtime_.share() / 4)) {}

  void begin(const Part& part) {
    part_ = part;
    buffer_.reset();
    bytes_ = 0;
  }

  void push(const Elements& elements) override {
    const ElementType& type = owner_.type_;
    for_each_slice(type, elements, kPartRows, [&](const Elements& slice) {
      part_.halt->check();
      if (type.borrows) return owner_.add(part_, type.encode(slice, false));
      if (!buffer_) buffer_ = type.make_buffer();
      bytes_ += type.bytes(slice);
      buffer_->append(slice);
      if (bytes_ >= most_bytes_ || owner_.hurried_) flush();
    });
  }

  void flush() {
    bytes_ = 0;
    if (buffer_) owner_.add(part_, Batch(std::move(buffer_)));
  }

 private:
  Collector& owner_;
  size_t most_bytes_;
  Part part_;
  std::unique_ptr<ElementBuffer> buffer_;
  size_t bytes_ = 0;
};

Collector::Collector(const Runtime& runtime, const ElementType& type)
    : runtime_(runtime),
      type_(type),
      store_(type.fields, runtime.storage()),
      lanes_(runtime.threads()),
      waiting_(short_wave(runtime)) {}

Collector::~Collector() = default;

Collector& Collector::to(const Deliver& deliver) {
  deliver_ = &deliver;
  return *this;
}

void Collector::begin_wave(size_t parts) {
  for (size_t index = 0; index < parts_; ++index) {
    waiting_[index].batches.clear();
    waiting_[index].done.store(false, std::memory_order_relaxed);
  }
  store_.reset();
  parts_ = parts;
  turn_ = 0;
}

Receiver& Collector::begin_part(const Part& part) {
  Lane& lane = lanes_.at(part.worker, *this);
  lane.begin(part);
  return lane;
}

void Collector::end_part(const Part& part) {
  lanes_.find(part.worker)->flush();
  waiting_[part.index].done.store(true, std::memory_order_release);
  if (part.worker == 0) catch_up();
}

void Collector::add(const Part& part, Batch batch) {
  if (part.worker == 0) {
    catch_up();
    if (turn_ == part.index) return (*deliver_)(std::move(batch));
  }
  // One batch for each part is bounded by the wave, and most parts have no more.
  Waiting& waiting = waiting_[part.index];
  const std::scoped_lock lock(waiting.mutex);
  waiting.batches.push_back(waiting.batches.empty() ? store_.keep(batch) : runtime_.keep_or_spill(store_, batch));
}

void Collector::deliver_waiting(size_t index) {
  std::vector<StoredBatch> batches;
  {
    const std::scoped_lock lock(waiting_[index].mutex);
    batches.swap(waiting_[index].batches);
  }
  for (StoredBatch& stored : batches) {
    runtime_.check_stop();
    (*deliver_)(take(store_, stored));
  }
}

void Collector::catch_up() {
  for (; turn_ < parts_; ++turn_) {
    const bool done = waiting_[turn_].done.load(std::memory_order_acquire);
    deliver_waiting(turn_);
    if (!done) return;
  }
}

}  // namespace dalang::native
