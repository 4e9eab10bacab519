// Operators that see each object once and keep none.

#include "broadcasts.h"
#include "link.h"
#include "operators.h"

namespace dalang::native {
namespace {

/// From this cost of a call, spreading the objects over the threads anew matters more than fusion does.
constexpr double kCostlyNs = 2000;

class TransformProducer final : public PartProducer {
 public:
  TransformProducer(const Transform& body, const Setup& setup)
      : PartProducer(setup.runtime, setup.label, setup.kernel.output),
        input_(setup.inputs[0]),
        broadcasts_(setup.runtime, setup.broadcasts),
        meter_(setup.meter),
        link_(setup.runtime, setup.label, setup.meter, [&body] { return body.make(); }),
        function_ns_(setup.function_ns.value_or(0)) {
    if (function_ns_ >= kCostlyNs) feeder_.emplace(runtime(), *input_->type(), label());
  }

  void produce(Consumer& consumer) override {
    meter_.begin();
    link_.to(consumer, broadcasts_.load());
    feeder_ ? feeder_->feed(*input_, link_, function_ns_) : input_->produce(link_);
    meter_.end();
  }

 private:
  ProducerPtr input_;
  BroadcastInputs broadcasts_;
  Meter& meter_;
  Link link_;
  double function_ns_;
  std::optional<Feeder> feeder_;
};

class NumberProducer final : public PartProducer {
 public:
  NumberProducer(const Number& body, const Setup& setup)
      : PartProducer(setup.runtime, setup.label, setup.kernel.output),
        input_(setup.inputs[0]),
        feeder_(setup.runtime, *input_->type(), setup.label, body.pair_up) {}

  void produce(Consumer& consumer) override { feeder_.feed(*input_, consumer); }

 private:
  ProducerPtr input_;
  Feeder feeder_;
};

class TakeProducer final : public BatchProducer {
 public:
  TakeProducer(const Take& body, const Setup& setup)
      : BatchProducer(setup.runtime, setup.label, setup.kernel.output), input_(setup.inputs[0]), count_(body.count) {
    if (std::cmp_less_equal(count_, kPartRows)) input_->hurry();
  }

  void emit(const Deliver& deliver) override {
    left_ = count_;
    if (left_ <= 0) return;
    try {
      input_->emit([&](Batch batch) {
        if (batch.rows() > left_) batch = head(batch);
        left_ -= batch.rows();
        deliver(std::move(batch));
        if (left_ == 0) throw Enough{this};
      });
    } catch (const Enough& enough) {
      if (enough.taker != this) throw;
    }
  }

 private:
  /// Unwinds all that is upstream. It is no std::exception, so that users' handlers let it pass.
  struct Enough {
    const TakeProducer* taker;
  };

  Batch head(const Batch& batch) const {
    if (batch.element_type() == nullptr) return {batch.view(0, left_), types_of(fields())};
    auto objects = type()->make_buffer();
    objects->append(type()->slice(batch.objects(), 0, static_cast<size_t>(left_)));
    return Batch(std::move(objects));
  }

  ProducerPtr input_;
  int64_t count_;
  int64_t left_ = 0;
};

class ConcatenateProducer final : public Producer {
 public:
  explicit ConcatenateProducer(const Setup& setup)
      : Producer(setup.runtime, setup.label, setup.kernel.output), inputs_(setup.inputs) {}

  void produce(Consumer& consumer) override {
    for (const auto& input : inputs_) input->produce(consumer);
  }
  void emit(const Deliver& deliver) override {
    for (const auto& input : inputs_) input->emit(deliver);
  }
  int64_t count() override {
    int64_t rows = 0;
    for (const auto& input : inputs_) rows += input->count();
    return rows;
  }
  void hurry() override {
    for (const auto& input : inputs_) input->hurry();
  }

 private:
  std::vector<ProducerPtr> inputs_;
};

class CountProducer final : public PartProducer {
 public:
  explicit CountProducer(const Setup& setup)
      : PartProducer(setup.runtime, setup.label, setup.kernel.output), input_(setup.inputs[0]) {}

  void produce(Consumer& consumer) override {
    int64_t rows = input_->count();
    run_parts(runtime(), consumer, 1, false, [&](size_t, const Part&, Receiver& out) { out.push({&rows, 1}); });
  }

 private:
  ProducerPtr input_;
};

}  // namespace

ProducerPtr make_producer(const Transform& body, const Setup& setup) {
  return std::make_shared<TransformProducer>(body, setup);
}

ProducerPtr make_producer(const Number& body, const Setup& setup) {
  return std::make_shared<NumberProducer>(body, setup);
}

ProducerPtr make_producer(const Take& body, const Setup& setup) { return std::make_shared<TakeProducer>(body, setup); }

ProducerPtr make_producer(const Concatenate& /*body*/, const Setup& setup) {
  return std::make_shared<ConcatenateProducer>(setup);
}

ProducerPtr make_producer(const Count& /*body*/, const Setup& setup) { return std::make_shared<CountProducer>(setup); }

}  // namespace dalang::native
