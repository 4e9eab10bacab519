#include "held.h"

namespace dalang::native {

Held::Held(const Runtime& runtime, std::vector<Field> fields)
    : runtime_(runtime), store_(std::move(fields), runtime.storage()) {}

void Held::add(const Batch& batch) { append(runtime_.keep_or_spill(store_, batch)); }

void Held::add_shared(const Batch& batch) { append({.batch = batch, .rows = batch.rows()}); }

void Held::append(StoredBatch stored) {
  if (stored.rows == 0) return;
  resident_ = resident_ && stored.batch;
  addresses_.push_back(stored.batch && stored.batch->element_type() != nullptr ? stored.batch->objects().data
                                                                               : nullptr);
  starts_.push_back(rows() + static_cast<size_t>(stored.rows));
  batches_.push_back(std::move(stored));
}

void Held::clear() {
  batches_.clear();
  addresses_.clear();
  starts_.resize(1);
  resident_ = true;
  store_.reset();
}

size_t Held::batch_with(size_t position) const {
  return static_cast<size_t>(std::ranges::upper_bound(starts_, position) - starts_.begin()) - 1;
}

Elements Held::objects(size_t batch, std::optional<Batch>& loaded) const {
  if (addresses_[batch] != nullptr) return {addresses_[batch], starts_[batch + 1] - starts_[batch]};
  loaded = store_.load(batches_[batch]);
  return loaded->objects();
}

void Held::read(const Deliver& deliver) const {
  for (const StoredBatch& stored : batches_) {
    runtime_.check_stop();
    deliver(store_.load(stored));
  }
}

void Held::drain(const Deliver& deliver) {
  for (StoredBatch& stored : batches_) {
    runtime_.check_stop();
    deliver(take(store_, stored));
  }
  clear();
}

}  // namespace dalang::native
