// The steps that go by position or by sort key, and so need no kernel.
#include <algorithm>

#include "dalang/native/draws.h"
#include "dataflow/packed_rows.h"
#include "dataflow/worker_steps.h"
#include "worker/row_adapter.h"
#include "worker/served_steps.h"

namespace dalang::worker {
namespace {

class RowStep : public ServedFunction {
 public:
  explicit RowStep(std::vector<Field> fields) : fields_(std::move(fields)) {}

  const std::vector<Field>& fields() const override { return fields_; }
  void broadcast(size_t /*position*/, IpcRows /*rows*/) override {}

 private:
  std::vector<Field> fields_;
};

class BlockStep final : public RowStep {
 public:
  BlockStep(const Arguments& arguments, const ChainPlace& place)
      : RowStep({{"count", TypeId::Int64, false}, {"rows", TypeId::Blob, false}}),
        most_bytes_(arguments.integer("bytes")),
        packer_(types_of(place.input)) {}

  void call(const Batch& rows, ServedOutlet& out) override {
    for (int64_t row = 0; row < rows.rows(); ++row) {
      packer_.pack(rows, row, block_);
      ++count_;
      if (std::ssize(block_) >= most_bytes_) end_block(out);
    }
  }

  /// Other processes may have the rows that come next.
  void end_call(ServedOutlet& out) override {
    if (count_ > 0) end_block(out);
    output_.flush();
  }

 private:
  void end_block(ServedOutlet& out) {
    output_.column(0).add(std::exchange(count_, 0));
    output_.column(1).add_bytes(block_);
    block_.clear();
    output_.end_row(out);
  }

  int64_t most_bytes_;
  detail::RowPacker packer_;
  std::string block_;
  int64_t count_ = 0;
  StepOutput output_{fields()};
};

/// A process gets its rows in their order, so the first `most` of all are among its own first.
class SortKeyStep final : public RowStep {
 public:
  SortKeyStep(const Arguments& arguments, const ChainPlace& place)
      : RowStep({{"key", TypeId::Blob, false}, {"rows", TypeId::Blob, false}}),
        key_fields_(static_cast<size_t>(arguments.integer("key_fields"))),
        most_(arguments.contains("most") ? arguments.integer("most") : INT64_MAX),
        packer_(types_of(place.input)) {}

  void call(const Batch& rows, ServedOutlet& out) override {
    for (int64_t row = 0; row < rows.rows() && given_ < most_; ++row, ++given_) {
      bytes_.clear();
      packer_.pack_key(rows, row, key_fields_, bytes_);
      output_.column(0).add_bytes(bytes_);
      bytes_.clear();
      packer_.pack(rows, row, bytes_);
      output_.column(1).add_bytes(bytes_);
      output_.end_row(out);
    }
  }

  void end_call(ServedOutlet& /*out*/) override { output_.flush(); }
  void flush(ServedOutlet& /*out*/) override { given_ = 0; }

 private:
  size_t key_fields_;
  int64_t most_;
  int64_t given_ = 0;
  detail::RowPacker packer_;
  std::string bytes_;
  StepOutput output_{fields()};
};

/// A step that gives elements from packed rows.
class ElementStep : public RowStep {
 public:
  void end_call(ServedOutlet& out) override {
    if (!unpacker_.empty()) out.give(unpacker_.finish());
  }

 protected:
  ElementStep(const ChainPlace& place, const std::vector<Type>& input)
      : RowStep(place.output), unpacker_(types_of(place.output)) {
    expect_types(place.input, input);
  }

  void give(std::string_view rows, ServedOutlet& out) {
    unpacker_.add(rows);
    if (unpacker_.is_full()) out.give(unpacker_.finish());
  }

 private:
  detail::RowUnpacker unpacker_;
};

class UnpackStep final : public ElementStep {
 public:
  explicit UnpackStep(const ChainPlace& place) : ElementStep(place, {TypeId::Blob}) {}

  void call(const Batch& rows, ServedOutlet& out) override {
    const ColumnView packed(rows.column(0));
    for (int64_t row = 0; row < rows.rows(); ++row) give(packed.bytes(row), out);
  }
};

/// A step that takes blocks, and knows from its first broadcast how many elements come before each.
class PositionStep : public ElementStep {
 public:
  void broadcast(size_t /*position*/, IpcRows rows) override {
    expect_types(rows.fields, {TypeId::Int64, TypeId::Int64});
    blocks_.clear();
    for (const Batch& batch : rows.batches) {
      const ColumnView counts(batch.column(0));
      const ColumnView positions(batch.column(1));
      for (int64_t row = 0; row < batch.rows(); ++row) {
        blocks_.push_back({positions.get<int64_t>(row), counts.get<size_t>(row)});
      }
    }
    std::ranges::sort(blocks_, {}, &Block::position);
    elements_ = 0;
    for (Block& block : blocks_) block.first = std::exchange(elements_, elements_ + block.count);
  }

  void call(const Batch& rows, ServedOutlet& out) override {
    for (int64_t row = 0; row < rows.rows(); ++row) {
      const auto count = ColumnView(rows.column(0)).get<size_t>(row);
      const auto position = ColumnView(rows.column(2)).get<int64_t>(row);
      const auto block = std::ranges::lower_bound(blocks_, position, {}, &Block::position);
      if (block == blocks_.end() || block->position != position || block->count != count) {
        throw DataError("its input was computed again after it had been counted, and came out differently");
      }
      take_block(block->first, count, ColumnView(rows.column(1)).bytes(row), out);
    }
  }

 protected:
  explicit PositionStep(const ChainPlace& place) : ElementStep(place, {TypeId::Int64, TypeId::Blob, TypeId::Int64}) {}

  /// In all blocks.
  size_t elements() const { return elements_; }

 private:
  struct Block {
    int64_t position;
    size_t count;
    size_t first = 0;
  };

  virtual void take_block(size_t first, size_t count, std::string_view rows, ServedOutlet& out) = 0;

  std::vector<Block> blocks_;
  size_t elements_ = 0;
};

class NumberStep final : public PositionStep {
 public:
  NumberStep(const Arguments& arguments, const ChainPlace& place)
      : PositionStep(place),
        as_struct_(arguments.flag("as_struct")),
        packer_(as_struct_ ? place.output.at(1).type.children() : std::vector{place.output.at(1).type}) {}

 private:
  void take_block(size_t first, size_t count, std::string_view rows, ServedOutlet& out) override {
    std::string numbered;
    for (size_t i = 0; i < count; ++i) {
      detail::RowPacker::pack_numbered(static_cast<int64_t>(first + i), packer_.take_row(rows), as_struct_, numbered);
    }
    give(numbered, out);
  }

  bool as_struct_;
  detail::RowPacker packer_;
};

class DrawStep final : public PositionStep {
 public:
  DrawStep(const Call& call, const ChainPlace& place)
      : PositionStep(place),
        draw_{static_cast<native::Draw::Method>(call.arguments.integer("method")), call.arguments.number("fraction"),
              call.arguments.integer("size"), static_cast<uint64_t>(call.arguments.integer("seed"))},
        iterations_(std::max<size_t>(call.broadcasts, 1) - 1),
        packer_(types_of(place.output)) {}

  void broadcast(size_t position, IpcRows rows) override {
    is_drawn_ = false;
    if (position == 0) return PositionStep::broadcast(position, std::move(rows));
    expect_types(rows.fields, {TypeId::Int64});
    for (const Batch& batch : rows.batches) {
      if (batch.rows() > 0) iterations_[position - 1] = ColumnView(batch.column(0)).get<int64_t>(0);
    }
  }

 private:
  void take_block(size_t first, size_t count, std::string_view rows, ServedOutlet& out) override {
    choose(first, count);
    size_t passed = 0;
    for (const size_t offset : offsets_) {
      for (; passed < offset; ++passed) packer_.take_row(rows);
      give(packer_.take_row(rows), out);
      ++passed;
    }
  }

  void choose(size_t first, size_t count) {
    if (!std::exchange(is_drawn_, true)) {
      const native::Random random = native::draw_generator(*draw_.seed, iterations_);
      if (draw_.method == native::Draw::Method::Bernoulli) {
        bernoulli_.emplace(draw_.fraction, random);
      } else {
        positions_ = native::drawn_positions(draw_, elements(), random);
      }
    }
    if (bernoulli_) return bernoulli_->choose(first, count, offsets_);
    offsets_.clear();
    for (auto at = std::ranges::lower_bound(positions_, first); at != positions_.end() && *at < first + count; ++at) {
      offsets_.push_back(static_cast<uint32_t>(*at - first));
    }
  }

  native::Draw draw_;
  std::vector<int64_t> iterations_;
  detail::RowPacker packer_;
  bool is_drawn_ = false;
  std::optional<native::BernoulliDraw> bernoulli_;
  std::vector<size_t> positions_;
  std::vector<uint32_t> offsets_;
};

class TossStep final : public RowStep {
 public:
  TossStep(const Arguments& arguments, const ChainPlace& place)
      : RowStep(place.input), draw_(arguments.number("fraction"), native::Random(native::any_seed())) {}

  void call(const Batch& rows, ServedOutlet& out) override {
    const auto count = static_cast<size_t>(rows.rows());
    draw_.choose(std::exchange(seen_, seen_ + count), count, offsets_);
    out.give(take_rows(rows, fields(), std::vector<int64_t>(offsets_.begin(), offsets_.end())));
  }

 private:
  native::BernoulliDraw draw_;
  size_t seen_ = 0;
  std::vector<uint32_t> offsets_;
};

/// It takes whatever objects the function before it gives, so that nothing is encoded only to be counted.
class CountStep final : public RowStep {
 public:
  explicit CountStep(const ChainPlace& place) : RowStep({{"count", TypeId::Int64, false}}), offered_(place.offered) {}

  const ElementType* takes() const override { return offered_; }
  void call(const Batch& rows, ServedOutlet& /*out*/) override { count_ += rows.rows(); }
  void push(const Elements& objects, ServedOutlet& /*out*/) override { count_ += static_cast<int64_t>(objects.size); }

  void flush(ServedOutlet& out) override {
    StepOutput output(fields());
    output.column(0).add(std::exchange(count_, 0));
    output.end_row(out);
    output.flush();
  }

 private:
  const ElementType* offered_;
  int64_t count_ = 0;
};

}  // namespace

void expect_types(const std::vector<Field>& fields, const std::vector<Type>& types) {
  if (types_of(fields) != types) throw QueryError("its input is not what the step before it gives");
}

std::unique_ptr<ServedFunction> row_step(std::string_view step, const Call& call, const ChainPlace& place) {
  namespace names = detail::worker_step;
  if (step == names::kBlocks) return std::make_unique<BlockStep>(call.arguments, place);
  if (step == names::kSortKeys) return std::make_unique<SortKeyStep>(call.arguments, place);
  if (step == names::kUnpack) return std::make_unique<UnpackStep>(place);
  if (step == names::kNumber) return std::make_unique<NumberStep>(call.arguments, place);
  if (step == names::kDraw) return std::make_unique<DrawStep>(call, place);
  if (step == names::kToss) return std::make_unique<TossStep>(call.arguments, place);
  return step == names::kCount ? std::make_unique<CountStep>(place) : nullptr;
}

}  // namespace dalang::worker
