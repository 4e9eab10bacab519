#include "partitions.h"

#include <array>
#include <bit>

#include "dalang/native/random.h"

namespace dalang::native {
namespace {

/// What one worker gathers before it hands its partitions over, at most.
constexpr size_t kLaneBytes = 4 << 20;
/// Fewer partitions are used when their pieces would be smaller than this.
constexpr size_t kLeastPieceBytes = 8 << 10;
constexpr size_t kFewestPartitions = 64;
constexpr size_t kMostPartitions = 256;
constexpr size_t kPartitionsForEachThread = 4;

size_t lane_bytes(const Runtime& runtime) { return std::min(kLaneBytes, runtime.share() / 2); }

size_t partition_count(const Runtime& runtime) {
  const size_t wanted = std::clamp(runtime.threads() * kPartitionsForEachThread, kFewestPartitions, kMostPartitions);
  return std::bit_floor(std::min(wanted, lane_bytes(runtime) / kLeastPieceBytes));
}

}  // namespace

class Partitions::Lane final : public Receiver {
 public:
  explicit Lane(Partitions& owner) : owner_(owner), type_(owner.type_), undivided_(type_.make_buffer()) {}

  bool is_divided() const { return !pieces_.empty(); }
  ElementBuffer& undivided() { return *undivided_; }

  void clear() {
    undivided_->clear();
    pieces_.clear();
    rows_ = 0;
    bytes_ = 0;
    footprint_ = {};
  }

  void push(const Elements& elements) override {
    for_each_slice(type_, elements, kPartRows, [&](const Elements& slice) {
      rows_ += slice.size;
      bytes_ += type_.bytes(slice);
      if (rows_ > kPartRows) divide();
      is_divided() ? scatter(slice) : undivided_->append(slice);
      if (bytes_ >= lane_bytes(owner_.runtime_)) flush();
    });
    footprint_.set(owner_.runtime_.budget(), bytes_);
  }

  void flush() {
    divide();
    bytes_ = 0;
    footprint_ = {};
    for (size_t partition = 0; partition < pieces_.size(); ++partition) {
      Piece& piece = pieces_[partition];
      if (!piece.objects) continue;
      owner_.store(partition, Batch(std::move(piece.objects)), piece.first_hash, piece.is_mixed);
    }
  }

 private:
  struct Piece {
    std::unique_ptr<ElementBuffer> objects;
    uint64_t first_hash = 0;
    bool is_mixed = false;
  };

  void divide() {
    if (is_divided()) return;
    pieces_.resize(owner_.size());
    scatter(undivided_->elements());
    undivided_->clear();
  }

  void scatter(const Elements& elements) {
    if (elements.size == 0) return;
    hashes_.resize(elements.size);
    positions_.resize(elements.size);
    targets_.resize(elements.size);
    if (owner_.hasher_ != nullptr) owner_.label_.call([&] { owner_.hasher_(elements, hashes_.data()); });

    // The hash is mixed again, since a table that takes any of its bits must find them varied within a partition.
    const uint64_t salt = (owner_.level_ + 1) * Random::kIncrement;
    const size_t mask = pieces_.size() - 1;
    std::array<uint32_t, kMostPartitions + 1> starts{};
    for (size_t i = 0; i < elements.size; ++i) {
      targets_[i] = static_cast<uint16_t>(Random::mix(hashes_[i] + salt) & mask);
      ++starts[targets_[i] + 1];
    }
    for (size_t partition = 0; partition < pieces_.size(); ++partition) starts[partition + 1] += starts[partition];
    auto ends = starts;
    for (size_t i = 0; i < elements.size; ++i) positions_[ends[targets_[i]]++] = static_cast<uint32_t>(i);

    for (size_t partition = 0; partition < pieces_.size(); ++partition) {
      const std::span chosen(positions_.data() + starts[partition], positions_.data() + ends[partition]);
      if (chosen.empty()) continue;
      Piece& piece = pieces_[partition];
      if (!piece.objects) piece = {type_.make_buffer(), hashes_[chosen[0]]};
      const auto differs = [&](uint32_t position) { return hashes_[position] != piece.first_hash; };
      piece.is_mixed = piece.is_mixed || std::ranges::any_of(chosen, differs);
      piece.objects->gather(elements, chosen);
    }
  }

  Partitions& owner_;
  const ElementType& type_;
  std::unique_ptr<ElementBuffer> undivided_;
  std::vector<Piece> pieces_;
  size_t rows_ = 0;
  size_t bytes_ = 0;
  Footprint footprint_;
  std::vector<uint64_t> hashes_;
  std::vector<uint32_t> positions_;
  std::vector<uint16_t> targets_;
};

Partitions::Partitions(const Runtime& runtime, const Label& label, const ElementType& type, Hasher hasher,
                       unsigned level)
    : runtime_(runtime),
      label_(label),
      type_(type),
      hasher_(hasher),
      level_(level),
      store_(type.fields, runtime.storage()),
      lanes_(runtime.threads()),
      partitions_(hasher != nullptr ? partition_count(runtime) : 1) {}

Partitions::~Partitions() = default;

Receiver& Partitions::begin_part(const Part& part) { return lanes_.at(part.worker, *this); }

void Partitions::clear() {
  if (sealed_ || !is_small()) {
    for (Partition& partition : partitions_) partition = {};
    store_.reset();
  }
  sealed_ = false;
  lanes_.for_each([](Lane& lane) { lane.clear(); });
}

bool Partitions::is_small() const {
  bool small = true;
  lanes_.for_each([&](const Lane& lane) { small = small && !lane.is_divided(); });
  return small;
}

void Partitions::drain_small(const std::function<void(const Elements&)>& visit) {
  lanes_.for_each([&](Lane& lane) {
    if (const Elements all = lane.undivided().elements(); all.size > 0) visit(all);
  });
}

void Partitions::seal() {
  sealed_ = true;
  lanes_.for_each([](Lane& lane) { lane.flush(); });
}

void Partitions::store(size_t partition, const Batch& batch, uint64_t first_hash, bool is_mixed) {
  StoredBatch stored = runtime_.keep_or_spill(store_, batch);
  const std::scoped_lock lock(mutex_);
  Partition& target = partitions_[partition];
  if (target.rows == 0) target.first_hash = first_hash;
  target.is_mixed = target.is_mixed || is_mixed || first_hash != target.first_hash;
  target.rows += static_cast<size_t>(batch.rows());
  target.bytes += batch.bytes();
  target.batches.push_back(std::move(stored));
}

void Partitions::drain(size_t partition, const Part& part, const std::function<void(const Elements&)>& visit) {
  for (StoredBatch& stored : partitions_[partition].batches) {
    const Batch batch = take(store_, stored);
    for_each_slice(type_, batch.objects(), block_size(type_.size), [&](const Elements& block) {
      part.halt->check();
      visit(block);
    });
  }
}

std::unique_ptr<Partitions> Partitions::divide(size_t partition, const Part& part) {
  auto next = std::make_unique<Partitions>(runtime_, label_, type_, hasher_, level_ + 1);
  Receiver& lane = next->begin_part(part);
  drain(partition, part, [&](const Elements& block) { lane.push(block); });
  next->seal();
  return next;
}

void visit_partition(const Runtime& runtime, const PartitionSet& inputs, size_t first_held, size_t partition,
                     const Part& part, const std::function<void(const PartitionSet&, size_t partition)>& visit) {
  if (std::ranges::all_of(inputs, [&](const Partitions* input) { return input->rows(partition) == 0; })) return;
  size_t bytes = 0;
  bool can_divide = false;
  for (size_t i = first_held; i < inputs.size(); ++i) {
    bytes += inputs[i]->bytes(partition);
    can_divide = can_divide || inputs[i]->can_divide(partition);
  }
  if (bytes <= runtime.share() || !can_divide) return visit(inputs, partition);

  std::vector<std::unique_ptr<Partitions>> owned;
  PartitionSet pieces;
  for (Partitions* input : inputs) pieces.push_back(owned.emplace_back(input->divide(partition, part)).get());
  for (size_t piece = 0; piece < pieces[0]->size(); ++piece) {
    visit_partition(runtime, pieces, first_held, piece, part, visit);
  }
}

}  // namespace dalang::native
