#include "venue.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"

namespace dalang::worker {
namespace {

SharedBytes fields_part(const std::vector<Field>& fields) { return ArrowIpc::get().write_stream(fields, {}); }

class PooledSeat final : public Seat, Chain {
 public:
  PooledSeat(ProcessPool::Lease lease, const WorkerTimes& times, const FusedFunctions& fused, bool repeated)
      : lease_(std::move(lease)), times_(times), fused_(fused), calls_(fused.calls()), repeated_(repeated) {}

  ~PooledSeat() override {
    if (opened_ != nullptr && !kept_) opened_->user.reset();
  }

  void open(const std::shared_ptr<const void>& user, const std::stop_token& stop, const std::stop_token& needless) {
    if (opened_ = lease_->chain_of(user); opened_ != nullptr) return;
    WireMessage request{.type = "open", .functions = calls_};
    for (const Link& link : fused_.links) {
      request.parts.insert(request.parts.end(),
                           {SharedBytes::of(link.call.payload), fields_part(link.input), fields_part(link.output)});
    }
    lease_->greet(times_, needless);
    if (needless.stop_requested()) throw Cancelled();
    opened_ = &lease_->add_chain(user);
    request.chain = opened_->number;
    lease_->ask(request, calls_, times_, stop);
  }

  Chain& chain() override { return *this; }
  std::vector<uint64_t>& broadcasts() override { return opened_->broadcasts; }
  void keep() override { kept_ = repeated_; }

 private:
  void broadcast(size_t function, size_t position, const std::vector<Field>& fields, const std::vector<Batch>& rows,
                 const std::stop_token& stop) override {
    lease_->ask({.type = "broadcast",
                 .chain = opened_->number,
                 .function = function,
                 .position = position,
                 .parts = {ArrowIpc::get().write_stream(fields, rows)}},
                calls_, times_, stop);
  }

  void call(const Batch& rows, const Give& give, std::vector<FunctionFigures>& figures,
            const std::stop_token& stop) override {
    SharedBytes part = ArrowIpc::get().write_stream(fused_.links.front().input, {&rows, 1});
    exchange({.type = "call", .chain = opened_->number, .parts = {std::move(part)}}, give, figures, stop);
  }

  void flush(const Give& give, std::vector<FunctionFigures>& figures, const std::stop_token& stop) override {
    exchange({.type = "flush", .chain = opened_->number}, give, figures, stop);
  }

  void exchange(const WireMessage& request, const Give& give, std::vector<FunctionFigures>& figures,
                const std::stop_token& stop) {
    const WireMessage done = lease_->ask(request, calls_, times_, stop, [&](const SharedBytes& part) {
      for (Batch& batch : checked_rows(part)) give(std::move(batch));
    });
    if (done.figures.empty()) return;
    if (done.figures.size() != figures.size()) lease_->reject(R"("figures" must have an entry for each function)");
    for (size_t i = 0; i < figures.size(); ++i) add_figures(done.figures[i], figures[i]);
  }

  std::vector<Batch> checked_rows(const SharedBytes& part) const {
    const Link& last = fused_.links.back();
    try {
      return ArrowIpc::get().read_stream(part, last.output);
    } catch (const DataError& error) {
      throw DataError(fmt::format("{} sent wrong rows for {}: {}", lease_->title(), printable(last.call.label),
                                  printable(error.what())));
    }
  }

  ProcessPool::Lease lease_;
  const WorkerTimes& times_;
  const FusedFunctions& fused_;
  const std::vector<Call> calls_;
  const bool repeated_;
  OpenedChain* opened_ = nullptr;
  bool kept_ = false;
};

class PooledVenue final : public Venue {
 public:
  PooledVenue(ProcessPool& pool, const WorkerTimes& times, const FusedFunctions& fused, bool repeated)
      : pool_(pool), times_(times), fused_(fused), program_(*fused.functions[0]->program), repeated_(repeated) {}

  ~PooledVenue() override {
    user_.reset();
    if (repeated_) pool_.close_unused_chains();
  }

  std::unique_ptr<Seat> seat(const std::stop_token& stop, const std::stop_token& needless) override {
    auto seat = std::make_unique<PooledSeat>(pool_.lease(program_, user_, times_), times_, fused_, repeated_);
    seat->open(user_, stop, needless);
    return seat;
  }

  size_t seats() const override { return pool_.threads(); }
  void prepare(size_t seats) override { pool_.warm_up(program_, seats, times_); }
  double seat_ms() const override { return pool_.has_idle(program_) ? 0 : program_.start_ms; }
  std::atomic<int>& working() override { return pool_.working(); }

 private:
  ProcessPool& pool_;
  const WorkerTimes times_;
  const FusedFunctions& fused_;
  const Program& program_;
  const bool repeated_;
  std::shared_ptr<const void> user_ = std::make_shared<char>();
};

class HostVenue final : public Venue {
 public:
  HostVenue(OpenChain open, const FusedFunctions& fused) : open_(std::move(open)), fused_(fused) {}

  std::unique_ptr<Seat> seat(const std::stop_token& /*stop*/, const std::stop_token& /*needless*/) override {
    if (!chain_) chain_ = open_(fused_.links, fused_.functions);
    return std::make_unique<OnlySeat>(*this);
  }

  std::atomic<int>& working() override { return working_; }

 private:
  class OnlySeat final : public Seat {
   public:
    explicit OnlySeat(HostVenue& venue) : venue_(venue) {}
    ~OnlySeat() override {
      if (kept_) return;
      venue_.chain_.reset();
      venue_.broadcasts_.clear();
    }

    Chain& chain() override { return *venue_.chain_; }
    std::vector<uint64_t>& broadcasts() override { return venue_.broadcasts_; }
    void keep() override { kept_ = true; }

   private:
    HostVenue& venue_;
    bool kept_ = false;
  };

  OpenChain open_;
  const FusedFunctions& fused_;
  std::unique_ptr<Chain> chain_;
  std::vector<uint64_t> broadcasts_;
  std::atomic<int> working_ = 0;
};

}  // namespace

std::unique_ptr<Venue> pooled_venue(ProcessPool& pool, const WorkerTimes& times, const FusedFunctions& fused,
                                    bool repeated) {
  return std::make_unique<PooledVenue>(pool, times, fused, repeated);
}

std::unique_ptr<Venue> host_venue(OpenChain open, const FusedFunctions& fused) {
  return std::make_unique<HostVenue>(std::move(open), fused);
}

}  // namespace dalang::worker
