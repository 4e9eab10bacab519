#include "jobs.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <set>
#include <utility>

#include "dalang/text.h"
#include "inputs.h"
#include "interrupts.h"
#include "progress_bar.h"

namespace dalang::cli {
namespace {

using Work = void (Job::*)();

/// The context and the program that the arguments give.
class JobRunner {
 public:
  JobRunner(const Arguments& arguments, Report& report)
      : arguments_(arguments),
        report_(report),
        settings_(settings_from(arguments)),
        parameters_(parameters_from(arguments)),
        program_(program_from(arguments)),
        context_(has_json_plan() ? settings_ : Settings(settings_).read_script(program_.source.text, parameters_)) {}

  bool has_json_plan() const { return program_.source.kind == ProgramText::Kind::Plan; }

  std::vector<Statement> statements() const {
    Bindings bindings;
    for (const auto& [name, value] : parameters_) bindings.emplace_back(name, value);
    std::vector<Statement> statements = context_.statements(program_.source.text, bindings, interrupts_.token());
    if (statements.empty()) throw QueryError("the query is empty.");
    const auto queries = std::ranges::count_if(statements, &Statement::gives_rows);
    if (queries != 1 && (program_.pinned_plan || arguments_.save_plan_file)) {
      throw UsageError(fmt::format(
          "a pinned plan is for one query, with any views and SETs, and the script has {} queries", queries));
    }
    return statements;
  }

  void do_statement(const Statement& statement, Output output, Work work) {
    ProgressBar bar;
    output.before_terminal_write = [&bar] { bar.erase(); };
    const Report earlier = std::exchange(report_, {});
    follow(statement.job(output), work, bar, statement.gives_rows());
    if (!statement.gives_rows() && earlier.logical_plan) report_ = earlier;
  }

  void do_plan(const Output& output, Work work) {
    ProgressBar bar;
    auto sinks = context_.read_plan(program_.source.text, parameters_, output);
    bool takes_output = false;
    for (auto& sink : sinks) {
      auto* target = std::get_if<Output>(&sink.target);
      if (target == nullptr) continue;
      target->before_terminal_write = [&bar] { bar.erase(); };
      takes_output = takes_output || target->path == output.path;
    }
    if (arguments_.command == Command::Run && !takes_output && (!arguments_.output.empty() || arguments_.format)) {
      throw UsageError("-o and --format are for a sink with no path or table, and the plan has none");
    }
    follow(context_.job(std::move(sinks)), work, bar, true);
  }

 private:
  /// Calls `work` on the job, with a progress bar and until interrupted. Fills the report on failure too.
  void follow(Job job, Work work, ProgressBar& bar, bool has_plan) {
    const std::stop_callback cancel(interrupts_.token(), [&] { job.cancel(); });
    try {
      bar.follow(job);
      if (has_plan && program_.pinned_plan) job.pin(*program_.pinned_plan);
      if (has_plan && arguments_.save_plan_file) write_text(job.pin_with(program_.source), *arguments_.save_plan_file);
      (job.*work)();
    } catch (...) {
      bar.erase();
      take_report(job);
      throw;
    }
    bar.erase();
    take_report(job);
  }

  void take_report(const Job& job) {
    report_ = job.report();
    for (const auto& warning : report_.warnings) {
      if (warned_.insert(warning).second) std::fprintf(stderr, "warning: %s\n", printable(warning).c_str());
    }
  }

  const Arguments& arguments_;
  Report& report_;
  const Settings settings_;
  const dalang::Arguments parameters_;
  const GivenProgram program_;  ///< Read before signals are taken over, so that they still end a wait for input.
  const Interrupts interrupts_;
  const Context context_;
  std::set<std::string> warned_;
};

/// Null if there is none.
const Statement* last_query(const std::vector<Statement>& statements) {
  const auto found = std::find_if(statements.rbegin(), statements.rend(), std::mem_fn(&Statement::gives_rows));
  return found != statements.rend() ? &*found : nullptr;
}

bool is_standard_output(const Output& output) { return output.path.empty() || output.path == "/dev/stdout"; }

/// Where the results before the last go, if the last goes to `output`.
Output earlier_output(const Output& output, const std::vector<Statement>& statements) {
  const auto results = std::ranges::count_if(statements, &Statement::gives_rows);
  if (!is_standard_output(output)) {
    if (results == 0) throw UsageError("-o is for the rows of a query, and the script has none");
    return {::isatty(STDOUT_FILENO) != 0 ? Format::Table : Format::Csv};
  }
  if (results > 1 &&
      (output.format == Format::Json || output.format == Format::Parquet || output.format == Format::Arrow)) {
    throw UsageError(fmt::format(
        "the script has {} results, and this format holds only one. Use jsonl, csv or table, or -o FILE for the last.",
        results));
  }
  return output;
}

}  // namespace

void run_jobs(const Arguments& arguments, Report& report) {
  const Output output = output_from(arguments);
  JobRunner runner(arguments, report);
  if (runner.has_json_plan()) return runner.do_plan(output, &Job::run);

  const std::vector<Statement> statements = runner.statements();
  const Output earlier = earlier_output(output, statements);
  const Statement* last = last_query(statements);
  bool has_printed = false;
  for (const Statement& statement : statements) {
    const Output& own = &statement == last ? output : earlier;
    const bool prints = statement.gives_rows() && is_standard_output(own);
    if (prints && std::exchange(has_printed, true) && (own.format == Format::Table || own.format == Format::Csv)) {
      write_text("\n");
    }
    runner.do_statement(statement, own, &Job::run);
  }
}

void explain_job(const Arguments& arguments, Report& report) {
  const Work work = arguments.analyze ? &Job::analyze : &Job::plan;
  JobRunner runner(arguments, report);
  if (runner.has_json_plan()) return runner.do_plan({}, work);

  const std::vector<Statement> statements = runner.statements();
  const Statement* last = last_query(statements);
  if (last == nullptr) throw QueryError("the script has no query to explain.");
  for (const Statement& statement : statements) {
    if (&statement == last) return runner.do_statement(statement, {}, work);
    if (!statement.gives_rows()) runner.do_statement(statement, {}, &Job::run);
  }
}

}  // namespace dalang::cli
