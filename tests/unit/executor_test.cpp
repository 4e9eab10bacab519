#include <gtest/gtest.h>

#include "dalang/platform/columns.h"
#include "executor/execution.h"

namespace dalang {
namespace {

using Body = std::function<void(StageIo&)>;

const Column kNumber{1, TypeId::Int64, "n"};

/// Runs a function in place of each fragment.
class FakePlatform : public Platform {
 public:
  std::string name() const override { return "fake"; }
  std::string kind() const override { return "fake"; }
  std::optional<std::string> refusal(const Node&) override { return std::nullopt; }
  std::vector<Method> methods(const NodePtr&, Estimates&) override { return {{}}; }
  Rates rates() override { return {}; }
  std::vector<Conversion> conversions() override { return {}; }
  std::string describe(const Fragment&) override { return ""; }

  size_t begin(const std::vector<const Fragment*>&) override { return slots; }
  void admit(const FragmentInput&, const Batch&) override { throw Declined("fake", "upload", "does not fit"); }
  void run(const Fragment& fragment, StageIo& io) override {
    EXPECT_LE(++running_, slots);
    const auto leave = [](std::atomic<size_t>* running) { --*running; };
    const std::unique_ptr<std::atomic<size_t>, decltype(leave)> guard(&running_);
    bodies.at(fragment.root.get())(io);
  }

  size_t slots = 100;
  std::map<const Node*, Body> bodies;

 private:
  std::atomic<size_t> running_ = 0;
};

/// Gives the numbers below `count`, one in each batch.
Body numbers(int64_t count) {
  return [count](StageIo& io) {
    BatchBuilder builder({kNumber.type}, 1, io.output);
    for (int64_t n = 0; n < count; ++n) {
      builder.column(0).add(n);
      builder.end_row();
    }
  };
}

/// Reads each input to its end before the next, as a hash join does.
void concatenate(StageIo& io) {
  for (BatchReader* input : io.inputs) {
    while (auto batch = input->next()) io.output.push(*batch);
  }
}

void wait_for_stop(StageIo& io) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait(lock, io.stop, [] { return false; });
  throw Cancelled();
}

void overflow(StageIo&) { throw DataError("overflow"); }

class Executor : public testing::Test {
 protected:
  size_t stream(FakePlatform& platform, Body body, const std::vector<size_t>& producers = {}) {
    Stage stage{&platform, {make_node(Values{{kNumber}})}, producers};
    for (size_t producer : producers) {
      stage.fragment.inputs.push_back({{kNumber}, plan.stages[producer].held ? Channel::table() : Channel::stream()});
    }
    platform.bodies[stage.fragment.root.get()] = std::move(body);
    plan.stages.push_back(std::move(stage));
    return plan.stages.size() - 1;
  }

  size_t held(FakePlatform& platform, Body body) {
    const size_t stage = stream(platform, std::move(body));
    plan.stages[stage].held = true;
    return stage;
  }

  /// Runs the plan with queues of one batch.
  std::vector<int64_t> run(int64_t memory_bytes = 1 << 20) {
    const Storage storage{std::make_shared<MemoryBudget>(memory_bytes), testing::TempDir()};
    plan.results = {{plan.stages.size() - 1}};
    std::vector<int64_t> rows;
    {
      Execution execution(plan, {storage, 1}, cancel.get_token());
      while (auto batch = execution.result(0).next()) rows.push_back(ColumnView(batch->column(0)).get<int64_t>(0));
      figures = execution.figures();
      EXPECT_EQ(execution.progress(), 1);
    }
    spilled_bytes = *storage.spilled_bytes;
    EXPECT_EQ(storage.budget->used(), 0);
    return rows;
  }

  FakePlatform local;
  FakePlatform remote;
  PlacedPlan plan;
  std::stop_source cancel;
  std::vector<StageFigures> figures;
  int64_t spilled_bytes = 0;
};

TEST_F(Executor, StreamKeepsItsOrderWithoutMemoryOrSpilling) {
  stream(local, concatenate, {stream(remote, numbers(4))});
  EXPECT_EQ(run(0), (std::vector<int64_t>{0, 1, 2, 3}));
  EXPECT_EQ(figures[0].rows, 4);
  EXPECT_EQ(figures[0].bytes, 32);
  EXPECT_EQ(spilled_bytes, 0);
}

TEST_F(Executor, ShortStreamIsKeptThoughItsConsumerWaitsForAnother) {
  const size_t few = stream(remote, numbers(5));
  plan.results = {{stream(local, concatenate, {stream(remote, wait_for_stop), few})}};
  Standing seen;
  const auto gives_up = [&](const Standing& standing) {
    seen = standing;
    return true;
  };
  const Storage storage{std::make_shared<MemoryBudget>(0), testing::TempDir()};
  Execution execution(plan, {storage, 1}, cancel.get_token(), {{{few, {100, 1000}}}, gives_up});
  EXPECT_FALSE(execution.await_checkpoints());
  execution.stop();
  EXPECT_EQ(seen.stages.at(few).kept.count(), 5);
  EXPECT_TRUE(execution.figures()[few].complete);
  EXPECT_FALSE(execution.figures().back().complete);
}

TEST_F(Executor, CancellingEndsTheWaitForCheckpoints) {
  const size_t endless = stream(remote, wait_for_stop);
  plan.results = {{stream(local, concatenate, {endless})}};
  const Storage storage{std::make_shared<MemoryBudget>(0), testing::TempDir()};
  Execution execution(plan, {storage, 1}, cancel.get_token(), {{{endless, {100, 1000}}}, nullptr});
  const std::jthread canceller([&] { cancel.request_stop(); });
  EXPECT_TRUE(execution.await_checkpoints());
  EXPECT_THROW(execution.result(0).next(), Cancelled);
}

TEST_F(Executor, DiamondDoesNotDeadlock) {
  const size_t top = held(remote, numbers(50));
  stream(local, concatenate, {stream(local, concatenate, {top}), stream(remote, concatenate, {top}), top});
  EXPECT_EQ(run().size(), 150);
}

TEST_F(Executor, OneSlotServesStreamsThatAreReadInAnyOrder) {
  remote.slots = 1;
  const size_t first = stream(remote, numbers(50));
  const size_t second = stream(remote, numbers(50));
  stream(local, concatenate, {held(remote, numbers(50)), second, first});
  EXPECT_EQ(run().size(), 150);
}

TEST_F(Executor, StreamMayReturnToAPlatformWithOneSlot) {
  remote.slots = 1;
  stream(remote, concatenate, {stream(local, concatenate, {stream(remote, numbers(50))})});
  EXPECT_EQ(run(64).size(), 50);
}

TEST_F(Executor, HeldChannelSpillsAndIsReadTwice) {
  const size_t top = held(remote, numbers(3));
  stream(local, concatenate, {top, top});
  EXPECT_EQ(run(8), (std::vector<int64_t>{0, 1, 2, 0, 1, 2}));
  EXPECT_GT(spilled_bytes, 0);
}

TEST_F(Executor, ConsumerThatEndsEarlyStopsItsProducers) {
  const size_t endless = stream(local, concatenate, {stream(remote, numbers(INT64_MAX))});
  const auto first_row = [](StageIo& io) { io.output.push(io.inputs[0]->next().value()); };
  stream(local, first_row, {endless, stream(remote, wait_for_stop)});
  EXPECT_EQ(run().size(), 1);
}

TEST_F(Executor, FirstErrorWinsAndStopsAll) {
  stream(local, concatenate, {stream(remote, wait_for_stop), stream(remote, overflow)});
  EXPECT_THROW(run(), DataError);
}

TEST_F(Executor, ConsumerOfAFailedHeldChannelNeverStarts) {
  stream(local, [](StageIo&) { ADD_FAILURE(); }, {held(remote, overflow)});
  EXPECT_THROW(run(), DataError);
}

TEST_F(Executor, PlatformAdmitsBatchesBeforeItsStageStarts) {
  stream(remote, [](StageIo&) { ADD_FAILURE(); }, {held(local, numbers(1))});
  plan.stages.back().fragment.inputs[0].channel = {"fake", "temporary table", true};
  EXPECT_THROW(run(), Declined);
}

TEST_F(Executor, CancelEndsEveryWait) {
  const auto cancel_job = [&](StageIo& io) {
    cancel.request_stop();
    wait_for_stop(io);
  };
  stream(local, concatenate, {held(remote, cancel_job), stream(remote, numbers(INT64_MAX))});
  EXPECT_THROW(run(), Cancelled);
}

}  // namespace
}  // namespace dalang
