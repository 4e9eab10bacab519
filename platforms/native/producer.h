// A fragment is prepared as a tree of producers, which keep their buffers from one run to the next. Asking the root
// for its rows runs the pipelines below it, one after the other, from the stage's thread.
#pragma once

#include "blame.h"
#include "collector.h"
#include "feeder.h"
#include "held.h"

namespace dalang::native {

/// One operator's rows, in whichever form its reader wants. They are asked for at most once in a run, unless held.
class Producer {
 public:
  /// Without a type it gives only batches, with these fields.
  Producer(const Runtime& runtime, Label label, const ElementType* type, std::vector<Field> fields = {});
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  virtual ~Producer() = default;

  const ElementType* type() const { return type_; }
  const std::vector<Field>& fields() const { return type_ != nullptr ? type_->fields : fields_; }

  /// As parts, fused with the consumer.
  virtual void produce(Consumer& consumer) = 0;
  /// As batches, in order. With a type, each holds objects of that type or is Arrow.
  virtual void emit(const Deliver& deliver) = 0;
  /// The same, but none is Arrow. The type must not borrow.
  void emit_objects(const Deliver& deliver);
  /// All at once, as objects if it has a type that does not borrow. They are kept while the version stays.
  virtual const Held& hold();
  virtual int64_t count() = 0;
  /// Tells it, before its first run, that its reader wants only a few rows, so none should wait for a batch to fill.
  virtual void hurry() {}

  /// It has the same rows for as long as this is the same. It is never 0.
  virtual uint64_t version() const { return runtime_.run(); }
  /// Whether the version is likely to stay for many runs.
  virtual bool is_lasting() const { return false; }
  /// While it emits: whether its batches stay in memory anyway.
  virtual bool is_resident() const { return false; }

 protected:
  const Runtime& runtime() const { return runtime_; }
  const Label& label() const { return label_; }

 private:
  Batch to_objects(Batch batch) const;

  const Runtime& runtime_;
  Label label_;
  const ElementType* type_;
  std::vector<Field> fields_;
  std::optional<Held> held_;
  uint64_t held_version_ = 0;
};

using ProducerPtr = std::shared_ptr<Producer>;

/// One that implements produce().
class PartProducer : public Producer {
 public:
  using Producer::Producer;
  void emit(const Deliver& deliver) final;
  int64_t count() final;
  void hurry() final { collector().hurry(); }

 private:
  Collector& collector();

  std::optional<Collector> collector_;
};

/// One that implements emit().
class BatchProducer : public Producer {
 public:
  using Producer::Producer;
  void produce(Consumer& consumer) final;
  int64_t count() final;

 private:
  std::optional<Feeder> feeder_;
};

}  // namespace dalang::native
