#include "broadcasts.h"

namespace dalang::native {

BroadcastInputs::BroadcastInputs(const Runtime& runtime, const std::vector<ProducerPtr>& sources)
    : runtime_(runtime), vectors_(sources.size()) {
  for (const auto& source : sources) entries_.push_back({source, source->type()->make_buffer()});
}

Broadcasts BroadcastInputs::load() {
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (entry.version == entry.source->version()) continue;
    const ElementType& type = *entry.source->type();
    entry.vector.reset();
    entry.buffer->clear();
    entry.source->emit_objects([&](const Batch& batch) { entry.buffer->append(batch.objects()); });
    const Elements all = entry.buffer->elements();
    entry.footprint.set(runtime_.budget(), type.bytes(all));
    entry.vector = type.make_vector(all);
    entry.version = entry.source->version();
    vectors_[i] = entry.vector.get();
    if (all.size > kPartRows) entry.buffer = type.make_buffer();
  }
  return vectors_;
}

}  // namespace dalang::native
