#pragma once

#include "blame.h"
#include "consumer.h"

namespace dalang::native {

/// A transformer in the middle of a pipeline, one for each worker.
class Link final : public Consumer {
 public:
  using Make = std::function<std::unique_ptr<Transformer>()>;

  Link(const Runtime& runtime, Label label, Meter& meter, Make make);
  ~Link() override;

  Link& to(Consumer& next, Broadcasts broadcasts);
  /// Drops the transformers.
  void clear();

  bool buffers() const override { return next_->buffers(); }
  void begin_wave(size_t parts) override { next_->begin_wave(parts); }
  Receiver& begin_part(const Part& part) override;
  void end_part(const Part& part) override;
  void catch_up() override { next_->catch_up(); }
  void end_wave() override { next_->end_wave(); }

 private:
  class Lane;

  Label label_;
  Meter& meter_;
  Make make_;
  PerWorker<Lane> lanes_;
  Consumer* next_ = nullptr;
  Broadcasts broadcasts_;
};

}  // namespace dalang::native
