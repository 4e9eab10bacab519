// The steps of an Accumulate and of a Match.
#include <fmt/format.h>

#include <algorithm>

#include "dataflow/packed_rows.h"
#include "dataflow/worker_steps.h"
#include "worker/kernel_caller.h"
#include "worker/served_steps.h"

namespace dalang::worker {
namespace {

using TakeObjects = std::function<void(const Elements&)>;

/// The type in which the elements of one side travel: a partial result's, if the kernel makes those.
const ElementType& travelling_type(const native::Kernel& kernel, size_t side) {
  const auto* totals = std::get_if<native::Accumulate>(&kernel.body);
  return totals != nullptr && totals->make_partial ? *totals->partial_type : *kernel.inputs.at(side);
}

/// Null if the kernel has no keys.
native::Hasher hasher_of(const native::Kernel& kernel, size_t side) {
  if (const auto* match = std::get_if<native::Match>(&kernel.body)) {
    return side == 0 ? match->hash_left : match->hash_right;
  }
  const std::vector<native::Hasher>& hashers = std::get<native::Accumulate>(kernel.body).hashers;
  return hashers.empty() ? nullptr : hashers.at(side);
}

/// Packs objects, and groups them by 16 bits of their keys' hashes. So an engine moves one row for many elements, and
/// still has more keys than any cluster has cores.
class HashBuckets final : public native::Receiver {
 public:
  HashBuckets(const ElementType& type, native::Hasher hasher)
      : type_(type), hasher_(hasher), packer_(types_of(type.fields)) {}

  void push(const Elements& objects) override {
    // A drained table comes whole.
    const size_t block = native::block_size(type_.size) * kBlocksAtOnce;
    for (size_t first = 0; first < objects.size; first += block) {
      add(type_.slice(objects, first, std::min(block, objects.size - first)));
    }
  }

  size_t bytes() const { return packed_.size() + entries_.size() * sizeof(Entry); }

  void drain(size_t side, StepOutput& output, ServedOutlet& out) {
    std::ranges::sort(entries_, {}, &Entry::bucket);
    std::string rows;
    for (size_t i = 0; i < entries_.size();) {
      const uint16_t bucket = entries_[i].bucket;
      rows.assign(1, static_cast<char>(side));
      for (; i < entries_.size() && entries_[i].bucket == bucket && rows.size() < kMostRowBytes; ++i) {
        rows.append(packed_, entries_[i].start, entries_[i].size);
      }
      output.column(0).add_bytes({reinterpret_cast<const char*>(&bucket), sizeof bucket});
      output.column(1).add_bytes(rows);
      output.end_row(out);
    }
    output.flush();
    entries_.clear();
    packed_.clear();
  }

 private:
  static constexpr size_t kBlocksAtOnce = 8;
  static constexpr size_t kMostRowBytes = size_t{256} << 10;

  struct Entry {
    size_t start;
    uint32_t size;
    uint16_t bucket;
  };

  void add(const Elements& objects) {
    hashes_.assign(objects.size, 0);
    if (hasher_ != nullptr) hasher_(objects, hashes_.data());
    const Batch batch = type_.encode(objects, false);
    for (int64_t row = 0; row < batch.rows(); ++row) {
      const size_t start = packed_.size();
      packer_.pack(batch, row, packed_);
      entries_.push_back({start, static_cast<uint32_t>(packed_.size() - start), static_cast<uint16_t>(hashes_[row])});
    }
  }

  const ElementType& type_;
  native::Hasher hasher_;
  detail::RowPacker packer_;
  std::vector<uint64_t> hashes_;
  std::string packed_;
  std::vector<Entry> entries_;
};

class SpreadStep final : public KernelCaller {
 public:
  SpreadStep(native::Kernel made, size_t side, const std::vector<Field>& input)
      : KernelCaller(std::move(made), false),
        side_(side),
        adapter_(adapter(side, input)),
        buffer_(kernel().inputs[side]->make_buffer()),
        buckets_(travelling_type(kernel(), side), hasher_of(kernel(), side)) {
    const auto* totals = std::get_if<native::Accumulate>(&kernel().body);
    if (totals != nullptr && totals->make_partial) partial_ = totals->make_partial();
  }

  const std::vector<Field>& fields() const override { return fields_; }
  const ElementType* takes() const override { return kernel().inputs[side_]; }
  const ElementType* gives() const override { return nullptr; }

  void call(const Batch& rows, ServedOutlet& out) override {
    decode_in_blocks(adapter_.adapt(rows), *buffer_, [&](const Elements& objects) { push(objects, out); });
  }

  void push(const Elements& objects, ServedOutlet& out) override {
    if (partial_) {
      out.run([&] { partial_->add(0, objects, broadcasts()); });
    } else {
      buckets_.push(objects);
    }
    if ((partial_ ? partial_->bytes() : buckets_.bytes()) > kMostHeldBytes) flush(out);
  }

  void flush(ServedOutlet& out) override {
    if (partial_) partial_->drain(broadcasts(), buckets_);
    buckets_.drain(side_, output_, out);
  }

 private:
  const std::vector<Field> fields_ = {{"key", TypeId::Blob, false}, {"rows", TypeId::Blob, false}};
  size_t side_;
  RowAdapter adapter_;
  std::unique_ptr<ElementBuffer> buffer_;
  std::unique_ptr<native::Accumulator> partial_;
  HashBuckets buckets_;
  StepOutput output_{fields_};
};

/// Turns packed rows into objects again.
class ObjectUnpacker {
 public:
  explicit ObjectUnpacker(const ElementType& type) : rows_(types_of(type.fields)), buffer_(type.make_buffer()) {}

  void unpack(std::span<const std::string_view> pieces, const TakeObjects& take) {
    for (size_t i = 0; i < pieces.size(); ++i) {
      rows_.add(pieces[i]);
      if (rows_.is_full() || i + 1 == pieces.size()) decode_in_blocks(rows_.finish(), *buffer_, take);
    }
  }

 private:
  detail::RowUnpacker rows_;
  std::unique_ptr<ElementBuffer> buffer_;
};

/// A step that takes two Blobs, and unpacks the elements of each of its kernel's inputs.
class UnpackingStep : public KernelCaller {
 protected:
  using Pieces = std::span<const std::string_view>;

  UnpackingStep(native::Kernel made, const std::vector<Field>& input) : KernelCaller(std::move(made), false) {
    expect_types(input, {TypeId::Blob, TypeId::Blob});
    for (size_t side = 0; side + kernel().broadcasts < kernel().inputs.size(); ++side) {
      sides_.emplace_back(travelling_type(kernel(), side));
    }
  }

  size_t sides() const { return sides_.size(); }
  void unpack(size_t side, Pieces pieces, const TakeObjects& take) { sides_[side].unpack(pieces, take); }

  void match(Pieces left, Pieces right, ServedOutlet& out) {
    const auto held = kernel().inputs.at(1)->make_buffer();
    unpack(1, right, [&](const Elements& objects) { held->append(objects); });
    const auto matcher = std::get<native::Match>(kernel().body).make({held->elements().data, held->elements().size});
    const auto prober = matcher->prober();
    unpack(0, left, [&](const Elements& objects) { prober->push(objects, broadcasts(), out); });
    prober->end_part(broadcasts(), out);
    matcher->finish(out);
  }

 private:
  std::vector<ObjectUnpacker> sides_;
};

/// A call has all the elements of each key in it, and the kernel tells the keys apart.
class GatherStep final : public UnpackingStep {
 public:
  GatherStep(native::Kernel made, const std::vector<Field>& input) : UnpackingStep(std::move(made), input) {}

  void call(const Batch& rows, ServedOutlet& /*out*/) override { held_.push_back(rows); }

  void end_call(ServedOutlet& out) override {
    if (held_.empty()) return;
    const std::vector<Batch> batches = std::exchange(held_, {});
    std::vector<std::vector<std::string_view>> pieces(sides());
    for (const Batch& batch : batches) {
      for (int64_t row = 0; row < batch.rows(); ++row) {
        const std::string_view bytes = ColumnView(batch.column(1)).bytes(row);
        pieces.at(static_cast<size_t>(bytes.at(0))).push_back(bytes.substr(1));
      }
    }
    const auto* totals = std::get_if<native::Accumulate>(&kernel().body);
    if (totals == nullptr) return match(pieces[0], pieces[1], out);
    const auto accumulator = totals->make();
    for (size_t side = 0; side < sides(); ++side) {
      unpack(side, pieces[side],
             [&](const Elements& objects) { out.run([&] { accumulator->add(side, objects, broadcasts()); }); });
    }
    out.run([&] { accumulator->drain(broadcasts(), out); });
  }

 private:
  std::vector<Batch> held_;
};

class CrossStep final : public UnpackingStep {
 public:
  CrossStep(native::Kernel made, const std::vector<Field>& input) : UnpackingStep(std::move(made), input) {}

  void call(const Batch& rows, ServedOutlet& out) override {
    for (int64_t row = 0; row < rows.rows(); ++row) {
      const std::string_view left = ColumnView(rows.column(0)).bytes(row);
      const std::string_view right = ColumnView(rows.column(1)).bytes(row);
      match({&left, 1}, {&right, 1}, out);
    }
  }
};

class WholeStep final : public KernelCaller {
 public:
  explicit WholeStep(native::Kernel made) : KernelCaller(std::move(made), false) {}

  void broadcast(size_t position, IpcRows rows) override {
    if (position > 0) return KernelCaller::broadcast(position - 1, std::move(rows));
    input_ = std::move(rows);
  }

  void call(const Batch& /*rows*/, ServedOutlet& out) override {
    const auto accumulator = std::get<native::Accumulate>(kernel().body).make();
    const auto buffer = kernel().inputs[0]->make_buffer();
    const RowAdapter columns = adapter(0, input_.fields);
    for (const Batch& batch : input_.batches) {
      decode_in_blocks(columns.adapt(batch), *buffer,
                       [&](const Elements& objects) { out.run([&] { accumulator->add(0, objects, broadcasts()); }); });
    }
    out.run([&] { accumulator->drain(broadcasts(), out); });
  }

 private:
  IpcRows input_;
};

}  // namespace

std::unique_ptr<ServedFunction> kernel_step(std::string_view step, const Call& call, native::Kernel kernel,
                                            const ChainPlace& place) {
  namespace names = detail::worker_step;
  const size_t broadcasts = kernel.broadcasts + (step == names::kWhole ? 1 : 0);
  if (call.broadcasts != broadcasts) {
    throw QueryError(fmt::format("it takes {} broadcasts, and was given {}", broadcasts, call.broadcasts));
  }
  if (step == names::kSpread) {
    return std::make_unique<SpreadStep>(std::move(kernel), call.arguments.integer("side"), place.input);
  }
  if (step == names::kGather) return std::make_unique<GatherStep>(std::move(kernel), place.input);
  if (step == names::kCross) return std::make_unique<CrossStep>(std::move(kernel), place.input);
  return step == names::kWhole ? std::make_unique<WholeStep>(std::move(kernel)) : nullptr;
}

}  // namespace dalang::worker
