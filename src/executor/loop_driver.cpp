#include "executor/loop_driver.h"

#include <algorithm>

#include "dalang/platform/columns.h"
#include "executor/selection.h"

namespace dalang {
namespace {

/// After a count was put up with, the next question waits until the rows have changed by this factor again.
constexpr double kWidening = 4;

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
  LoopDriver(StageRun& run, const LoopTools& tools, int64_t ended_before)
      : run_(run),
        node_(*run.stage.fragment.root),
        loop_(*node_.as<Loop>()),
        tools_(tools),
        ended_before_(ended_before),
        result_(loop_.columns, make_refs(node_.columns)),
        variables_(loop_.variables()) {
    for (size_t i = 0; i < node_.inputs.size(); ++i) inputs_.emplace_back(node_.inputs[i]->columns, loop_.sources[i]);
    for (StageRun* stage : run.body) {
      const Node& root = *stage->stage.fragment.root;
      const auto* variable = root.as<LoopVariable>();
      if (variable == nullptr) continue;
      readers_.emplace_back(selection_of(*variable, root));
      if (stage->checkpoint) watched_.emplace_back(stage, variable->variable);
      if (variable->kind != LoopVariable::Kind::History) continue;
      variables_[variable->variable].history =
          std::make_shared<HeldRows>(inputs_[variable->variable].fields(), tools.storage);
    }
  }

  void run() {
    advance(0);
    release_first_values();
    record();
    for (int64_t iteration = 0; goes_on(iteration); ++iteration) {
      if (run_.stop.stop_requested()) throw Cancelled();
      run_body(iteration);
      advance(variables_.size());
      ++run_.iterations;
      if (!watched_.empty() && run_.undecided && goes_on(iteration + 1)) check_rows();
      record();
    }
    if (!loop_.history) give_last(variables_[0].current);
    for (StageRun* stage : run_.body) stage->output.restart();
  }

 private:
  struct Variable {
    StageRows current;                  ///< Here, if it is the guard or has a history.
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
    return !loop_.guard || variables_[*loop_.guard].current.here->rows() > 0;
  }

  /// Gives each variable the rows of an input, from `first_input` on.
  void advance(size_t first_input) {
    for (size_t i = 0; i < variables_.size(); ++i) {
      StageRun::InputRun& input = run_.inputs[first_input + i];
      Variable& variable = variables_[i];
      StageRows value = input.producer->output.value();
      if (!run_.stage.fragment.inputs[first_input + i].direct) value.left = nullptr;
      variable.current = selected(value, inputs_[first_input + i]);
      const bool needed_here = loop_.guard == i || variable.history || (i == 0 && loop_.history);
      if (needed_here) variable.current.here = variable.current.fetch(run_.stop.get_token());
      input.rows += variable.current.count().value_or(0);
      if (variable.current.left) ++input.taken_directly;
    }
  }

  /// A platform need not keep them past the first iteration, unless an outer loop starts this one again.
  void release_first_values() {
    for (size_t i = 0; i < variables_.size() && !run_.stage.loop; ++i) {
      StageRun& producer = *run_.inputs[i].producer;
      if (producer.has_one_reader) producer.output.release();
    }
  }

  /// Adds the current values to the histories.
  void record() {
    for (const Variable& variable : variables_) {
      if (!variable.history) continue;
      const HeldRows& rows = *variable.current.here;
      for (size_t b = 0; b < rows.batches(); ++b) variable.history->add(rows.at(b));
    }
    if (loop_.history) give(*variables_[0].current.here);
  }

  void check_rows() {
    if (!std::ranges::all_of(variables_, [](const Variable& own) { return own.current.count().has_value(); })) return;
    for (const auto& [reader, variable] : watched_) {
      const int64_t rows = *variables_[variable].current.count();
      Checkpoint& checkpoint = reader->checkpoint.value();
      if (checkpoint.admits(rows)) continue;
      tools_.consult(*reader, standing(), rows);
      // The answer was about all the variables.
      for (const auto& [other, own] : watched_) widen(other->checkpoint.value(), *variables_[own].current.count());
      return;
    }
  }

  static void widen(Checkpoint& checkpoint, int64_t rows) {
    if (checkpoint.admits(rows)) return;
    checkpoint = {std::min(checkpoint.low, static_cast<double>(rows) / kWidening),
                  std::max(checkpoint.high, static_cast<double>(rows) * kWidening)};
  }

  LoopStanding standing() const {
    LoopStanding standing{run_.index, run_.iterations};
    for (const Variable& variable : variables_) {
      standing.current.push_back(variable.current);
      standing.history.push_back(variable.history);
    }
    if (loop_.history) standing.given = run_.output.all_rows().here;
    return standing;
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
        drive_loop(*stage, tools_);
      } else {
        stage->output.restart();
        tools_.run_on_platform(*stage);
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
      output.push(selection.apply(counter_.batch_of(ended_before_ + iteration)));
      return;
    }
    const Variable& own = variables_[variable.variable];
    output.give(
        selected(variable.kind == LoopVariable::Kind::History ? StageRows{own.history} : own.current, selection));
  }

  StageRows selected(const StageRows& rows, const Selection& selection) const {
    if (selection.keeps_all()) return rows;
    StageRows narrowed;
    if (auto remote = rows.left ? rows.left->remote()->select(selection.positions()) : nullptr) {
      narrowed.left =
          std::make_shared<const LeftRows>(std::move(remote), rows.left->channel(), selection.fields(), tools_.storage);
      if (!rows.here) return narrowed;
    }
    const SharedRows whole = rows.fetch(run_.stop.get_token());
    const auto here = std::make_shared<HeldRows>(selection.fields(), tools_.storage);
    for (size_t i = 0; i < whole->batches(); ++i) here->add(selection.apply(whole->at(i)));
    narrowed.here = here;
    return narrowed;
  }

  void give_last(const StageRows& rows) { rows.left ? run_.output.give(selected(rows, result_)) : give(*rows.here); }

  void give(const HeldRows& rows) {
    for (size_t i = 0; i < rows.batches(); ++i) run_.output.push(result_.apply(rows.at(i)));
  }

  StageRun& run_;
  const Node& node_;
  const Loop& loop_;
  const LoopTools& tools_;
  const int64_t ended_before_;
  Selection result_;
  std::vector<Selection> inputs_;   ///< From each input's columns to its variable's.
  std::vector<Selection> readers_;  ///< From a variable's columns to those of each LoopVariable in the body.
  std::vector<Variable> variables_;
  std::vector<std::pair<StageRun*, size_t>> watched_;  ///< The stages with checkpoints, and their variables.
  Counter counter_;
};

}  // namespace

void drive_loop(StageRun& loop, const LoopTools& tools, int64_t ended_before) {
  LoopDriver(loop, tools, ended_before).run();
}

}  // namespace dalang
