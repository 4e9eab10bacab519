#include "producer.h"

namespace dalang::native {
namespace {

class Counter final : public Consumer, Receiver {
 public:
  Receiver& begin_part(const Part& /*part*/) override { return *this; }
  int64_t total() const { return total_; }

 private:
  void push(const Elements& elements) override {
    total_.fetch_add(static_cast<int64_t>(elements.size), std::memory_order_relaxed);
  }

  std::atomic<int64_t> total_ = 0;
};

}  // namespace

Producer::Producer(const Runtime& runtime, Label label, const ElementType* type, std::vector<Field> fields)
    : runtime_(runtime), label_(std::move(label)), type_(type), fields_(std::move(fields)) {}

Batch Producer::to_objects(Batch batch) const {
  if (batch.element_type() != nullptr) return batch;
  auto objects = type_->make_buffer();
  label_.decode(*objects, batch, 0, static_cast<size_t>(batch.rows()));
  return Batch(std::move(objects));
}

void Producer::emit_objects(const Deliver& deliver) {
  emit([&](Batch batch) { deliver(to_objects(std::move(batch))); });
}

const Held& Producer::hold() {
  if (!held_) held_.emplace(runtime_, fields());
  if (held_version_ == version()) return *held_;
  held_version_ = 0;
  held_->clear();
  emit([this](Batch batch) {
    if (type_ != nullptr && !type_->borrows) batch = to_objects(std::move(batch));
    // A lasting input is held by the executor, which shares its objects unless it had to load them.
    const bool shared = is_lasting() && batch.element_type() != nullptr && !batch.objects().movable;
    shared ? held_->add_shared(batch) : held_->add(batch);
  });
  held_version_ = version();
  return *held_;
}

Collector& PartProducer::collector() { return collector_ ? *collector_ : collector_.emplace(runtime(), *type()); }

void PartProducer::emit(const Deliver& deliver) { produce(collector().to(deliver)); }

int64_t PartProducer::count() {
  Counter counter;
  produce(counter);
  return counter.total();
}

void BatchProducer::produce(Consumer& consumer) {
  if (!feeder_) feeder_.emplace(runtime(), *type(), label());
  feeder_->feed(*this, consumer);
}

int64_t BatchProducer::count() {
  int64_t rows = 0;
  emit([&](const Batch& batch) { rows += batch.rows(); });
  return rows;
}

}  // namespace dalang::native
