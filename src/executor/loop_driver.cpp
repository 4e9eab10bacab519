#include "executor/loop_driver.h"

#include <algorithm>

#include "dalang/platform/columns.h"
#include "executor/selection.h"

namespace dalang {
namespace {

using Rows = std::shared_ptr<const HeldRows>;

/// Counts iterations as a column.
class Counter : public BatchSink {
 public:
  Batch batch_of(int64_t number) {
    builder_.column(0).add(number);
    builder_.end_row();
    return *batch_;
  }

 private:
  void push(Batch batch) override { batch_ = std::move(batch); }
  void declare(std::vector<Field> /*fields*/) override {}

  BatchBuilder builder_{{TypeId::Int64}, 1, *this};
  std::optional<Batch> batch_;
};

class LoopDriver {
 public:
  LoopDriver(StageRun& run, const Storage& storage, const RunOnPlatform& run_on_platform)
      : run_(run),
        node_(*run.stage.fragment.root),
        loop_(*node_.as<Loop>()),
        storage_(storage),
        run_on_platform_(run_on_platform),
        result_(loop_.columns, make_refs(node_.columns)),
        variables_(loop_.variables()) {
    for (size_t i = 0; i < node_.inputs.size(); ++i) inputs_.emplace_back(node_.inputs[i]->columns, loop_.sources[i]);
    for (const StageRun* stage : run.body) {
      const Node& root = *stage->stage.fragment.root;
      const auto* variable = root.as<LoopVariable>();
      if (variable == nullptr) continue;
      readers_.emplace_back(selection_of(*variable, root));
      if (variable->kind != LoopVariable::Kind::History) continue;
      variables_[variable->variable].history =
          std::make_shared<HeldRows>(inputs_[variable->variable].fields(), storage);
    }
  }

  void run() {
    advance(0);
    for (int64_t iteration = 0; goes_on(iteration); ++iteration) {
      if (run_.stop.stop_requested()) throw Cancelled();
      run_body(iteration);
      advance(variables_.size());
      ++run_.iterations;
    }
    if (!loop_.history) give(*variables_[0].current);
    for (StageRun* stage : run_.body) stage->output.restart();
  }

 private:
  struct Variable {
    Rows current;
    std::shared_ptr<HeldRows> history;  ///< Only if the body reads it.
  };

  Selection selection_of(const LoopVariable& variable, const Node& node) const {
    std::vector<size_t> fields = positions_in(variable.columns, make_refs(node.columns));
    if (variable.kind == LoopVariable::Kind::Iteration) return {std::move(fields), 1, node.columns};
    for (size_t& field : fields) field = variable.fields[field];
    return {std::move(fields), loop_.sources[variable.variable].size(), node.columns};
  }

  bool goes_on(int64_t iteration) const {
    if (loop_.iterations && iteration >= *loop_.iterations) return false;
    return !loop_.guard || variables_[*loop_.guard].current->rows() > 0;
  }

  /// Gives each variable the rows of an input, from `first_input` on.
  void advance(size_t first_input) {
    for (size_t i = 0; i < variables_.size(); ++i) {
      StageRun::InputRun& input = run_.inputs[first_input + i];
      Variable& variable = variables_[i];
      variable.current = selected(input.producer->output.value(), inputs_[first_input + i]);
      input.rows += variable.current->rows();
      if (!variable.history) continue;
      for (size_t b = 0; b < variable.current->batches(); ++b) variable.history->add(variable.current->at(b));
    }
    if (loop_.history) give(*variables_[0].current);
  }

  void run_body(int64_t iteration) {
    auto reader = readers_.begin();
    for (StageRun* stage : run_.body) {
      const auto start = std::chrono::steady_clock::now();
      const Node& root = *stage->stage.fragment.root;
      stage->complete.store(false, std::memory_order_relaxed);
      if (const auto* variable = root.as<LoopVariable>()) {
        bind(*variable, *reader++, iteration, stage->output);
      } else if (root.is<Loop>()) {
        stage->output.restart();
        drive_loop(*stage, storage_, run_on_platform_);
      } else {
        stage->output.restart();
        run_on_platform_(*stage);
      }
      // A stage that was stopped may have left rows out.
      if (run_.stop.stop_requested()) throw Cancelled();
      stage->complete.store(true, std::memory_order_relaxed);
      ++stage->runs;
      stage->add_time_since(start);
    }
  }

  void bind(const LoopVariable& variable, const Selection& selection, int64_t iteration, StageOutput& output) {
    if (variable.kind == LoopVariable::Kind::Iteration) {
      output.restart();
      output.push(selection.apply(counter_.batch_of(iteration)));
      return;
    }
    const Variable& own = variables_[variable.variable];
    output.share(selected(variable.kind == LoopVariable::Kind::History ? own.history : own.current, selection));
  }

  Rows selected(const Rows& rows, const Selection& selection) const {
    if (selection.keeps_all()) return rows;
    auto narrowed = std::make_shared<HeldRows>(selection.fields(), storage_);
    for (size_t i = 0; i < rows->batches(); ++i) narrowed->add(selection.apply(rows->at(i)));
    return narrowed;
  }

  void give(const HeldRows& rows) {
    for (size_t i = 0; i < rows.batches(); ++i) run_.output.push(result_.apply(rows.at(i)));
  }

  StageRun& run_;
  const Node& node_;
  const Loop& loop_;
  const Storage& storage_;
  const RunOnPlatform& run_on_platform_;
  Selection result_;
  std::vector<Selection> inputs_;   ///< From each input's columns to its variable's.
  std::vector<Selection> readers_;  ///< From a variable's columns to those of each LoopVariable in the body.
  std::vector<Variable> variables_;
  Counter counter_;
};

}  // namespace

void drive_loop(StageRun& loop, const Storage& storage, const RunOnPlatform& run_on_platform) {
  LoopDriver(loop, storage, run_on_platform).run();
}

}  // namespace dalang
