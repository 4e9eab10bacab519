// Producers that pass on batches which exist already.

#include "operators.h"

namespace dalang::native {
namespace {

/// A reader that is not native encodes a whole batch at once.
constexpr size_t kCollectionBatchRows = 1 << 16;
constexpr size_t kCollectionBatchBytes = 4 << 20;

void read_all(BatchReader& reader, const Deliver& deliver) {
  while (auto batch = reader.next()) deliver(std::move(*batch));
}

class InputProducer final : public BatchProducer {
 public:
  InputProducer(const Runtime& runtime, size_t slot, const FragmentInput& input)
      : BatchProducer(runtime, {}, nullptr, channel_fields(input.columns)), slot_(slot), lasting_(input.lasting) {}

  void emit(const Deliver& deliver) override { read_all(*runtime().io().inputs[slot_], deliver); }
  uint64_t version() const override { return runtime().changed_in(slot_); }
  bool is_lasting() const override { return lasting_; }

 private:
  size_t slot_;
  bool lasting_;
};

class CollectionProducer final : public BatchProducer {
 public:
  CollectionProducer(const Collection& body, const Setup& setup)
      : BatchProducer(setup.runtime, setup.label, setup.kernel.output), body_(body) {}

  void emit(const Deliver& deliver) override {
    const Elements all{body_.elements.data, body_.elements.size};
    if (all.size == 0) return;
    const Elements start = type()->slice(all, 0, std::min(all.size, kLeastPartRows));
    const size_t row_bytes = std::max<size_t>(type()->bytes(start) / start.size, 1);
    const size_t rows = std::clamp<size_t>(kCollectionBatchBytes / row_bytes, 1, kCollectionBatchRows);
    for_each_slice(*type(), all, rows, [&](const Elements& slice) {
      runtime().check_stop();
      deliver(type()->borrows ? type()->encode(slice, false) : Batch(*type(), slice, body_.owner));
    });
  }
  uint64_t version() const override { return 1; }
  bool is_resident() const override { return !type()->borrows; }

 private:
  const Collection& body_;
};

class BatchSourceProducer final : public BatchProducer {
 public:
  BatchSourceProducer(const BatchSource& body, const Setup& setup)
      : BatchProducer(setup.runtime, setup.label, nullptr, setup.op.fields), body_(body) {}

  void emit(const Deliver& deliver) override {
    const auto reader = body_.open(runtime().io().stop);
    read_all(*reader, [&](Batch batch) {
      runtime().check_stop();
      deliver(std::move(batch));
    });
  }

 private:
  const BatchSource& body_;
};

class ColumnReader final : public BatchProducer {
 public:
  ColumnReader(const Runtime& runtime, const ColumnSource& source, std::vector<size_t> fields,
               const std::vector<Column>& columns)
      : BatchProducer(runtime, {}, nullptr, channel_fields(columns)), source_(source), fields_(std::move(fields)) {}

  void emit(const Deliver& deliver) override {
    read_all(*source_.read(fields_), [&](Batch batch) {
      runtime().check_stop();
      deliver(std::move(batch));
    });
  }
  uint64_t version() const override { return 1; }

 private:
  const ColumnSource& source_;
  std::vector<size_t> fields_;
};

class Selection final : public BatchProducer {
 public:
  Selection(const Runtime& runtime, const Label& reader, ProducerPtr source, std::vector<size_t> positions,
            const ElementType& type)
      : BatchProducer(runtime, reader, &type),
        source_(std::move(source)),
        positions_(std::move(positions)),
        whole_(positions_.size() == source_->fields().size()) {
    for (size_t i = 0; i < positions_.size(); ++i) {
      whole_ = whole_ && positions_[i] == i;
      types_.push_back(source_->fields()[positions_[i]].type);
    }
  }

  bool changes_nothing() const { return whole_ && source_->type() != nullptr && *source_->type() == *type(); }

  void emit(const Deliver& deliver) override {
    source_->emit([&](Batch batch) { deliver(select(std::move(batch))); });
  }
  void hurry() override { source_->hurry(); }
  uint64_t version() const override { return source_->version(); }
  bool is_lasting() const override { return source_->is_lasting(); }

 private:
  Batch select(Batch batch) const {
    if (const ElementType* held = batch.element_type()) {
      if (whole_ && *held == *type() && !held->borrows) return batch;
      // The strings go from objects to objects, so they may hold any bytes.
      batch = held->encode(batch.objects(), false);
    }
    return batch.select(positions_, types_);
  }

  ProducerPtr source_;
  std::vector<size_t> positions_;
  std::vector<Type> types_;
  bool whole_;
};

class Replay final : public BatchProducer {
 public:
  Replay(const Runtime& runtime, const Label& reader, ProducerPtr source)
      : BatchProducer(runtime, reader, source->type(), source->fields()), source_(std::move(source)) {}

  void emit(const Deliver& deliver) override {
    resident_ = hold().is_resident();
    hold().read(deliver);
  }
  const Held& hold() override { return source_->hold(); }
  uint64_t version() const override { return source_->version(); }
  bool is_lasting() const override { return source_->is_lasting(); }
  bool is_resident() const override { return resident_; }

 private:
  ProducerPtr source_;
  bool resident_ = false;
};

}  // namespace

ProducerPtr make_producer(const Collection& body, const Setup& setup) {
  return std::make_shared<CollectionProducer>(body, setup);
}

ProducerPtr make_producer(const BatchSource& body, const Setup& setup) {
  return std::make_shared<BatchSourceProducer>(body, setup);
}

ProducerPtr make_column_reader(const Runtime& runtime, const ColumnSource& source, std::vector<size_t> fields,
                               const std::vector<Column>& columns) {
  return std::make_shared<ColumnReader>(runtime, source, std::move(fields), columns);
}

ProducerPtr make_input(const Runtime& runtime, size_t slot, const FragmentInput& input) {
  return std::make_shared<InputProducer>(runtime, slot, input);
}

ProducerPtr make_selection(const Runtime& runtime, const Label& reader, const ProducerPtr& source,
                           std::vector<size_t> positions, const ElementType& type) {
  auto selection = std::make_shared<Selection>(runtime, reader, source, std::move(positions), type);
  return selection->changes_nothing() ? source : selection;
}

ProducerPtr make_replay(const Runtime& runtime, const Label& reader, ProducerPtr source) {
  return std::make_shared<Replay>(runtime, reader, std::move(source));
}

}  // namespace dalang::native
