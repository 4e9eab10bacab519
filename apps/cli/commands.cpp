#include "commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "dalang/text.h"
#include "inputs.h"
#include "interrupts.h"
#include "progress_bar.h"

namespace dalang::cli {
namespace {

/// Writes in place, since the path may stand for an open file, such as /dev/stderr, which must not be replaced.
void write_stats(const std::string& text, const std::string& path) {
  const bool to_file = !path.empty() && path != "-";
  std::FILE* file = to_file ? std::fopen(path.c_str(), "w") : stdout;
  bool ok = file != nullptr && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (file != nullptr) ok = (to_file ? std::fclose(file) : std::fflush(file)) == 0 && ok;
  if (ok || errno == EPIPE) return;
  const std::string reason = std::generic_category().message(errno);
  throw SourceError(fmt::format("cannot write {}: {}", to_file ? printable(path) : "standard output", reason));
}

std::vector<Sink> sinks_of(const Context& context, const Arguments& arguments, std::string program,
                           const dalang::Arguments& parameters, const Output& output) {
  if (!arguments.plan_file) {
    Bindings bindings;
    for (const auto& [name, value] : parameters) bindings.emplace_back(name, value);
    return {context.sql(std::move(program), bindings).to_output(output)};
  }
  auto sinks = context.read_plan(program, parameters, output);
  const bool takes_output = std::ranges::any_of(sinks, [&](const Sink& sink) {
    const auto* target = std::get_if<Output>(&sink.target);
    return target != nullptr && target->path == output.path;
  });
  if (arguments.command == Command::Run && !takes_output && (!arguments.output.empty() || arguments.format)) {
    throw UsageError("-o and --format are for a sink with no path or table, and the plan has none");
  }
  return sinks;
}

/// Makes the job and calls `work` on it, with a progress bar and until interrupted. Fills `report` on failure too.
void run_job(const Arguments& arguments, const Output& output, void (Job::*work)(), Report& report) {
  const Settings settings = settings_from(arguments);
  const auto parameters = parameters_from(arguments);
  // Before signals are taken over, so that they still end a wait for standard input.
  std::string program = program_from(arguments);

  const Interrupts interrupts;
  const Context context(settings);
  ProgressBar bar;
  auto sinks = sinks_of(context, arguments, std::move(program), parameters, output);
  for (auto& sink : sinks) {
    if (auto* target = std::get_if<Output>(&sink.target)) target->before_terminal_write = [&bar] { bar.erase(); };
  }
  Job job = context.job(std::move(sinks));
  const std::stop_callback cancel(interrupts.token(), [&] { job.cancel(); });
  try {
    bar.follow(job);
    (job.*work)();
  } catch (...) {
    bar.erase();
    report = job.report();
    throw;
  }
  bar.erase();
  report = job.report();
}

void run_program(const Arguments& arguments, Report& report) {
  run_job(arguments, output_from(arguments), &Job::run, report);
}

void run_explain(const Arguments& arguments, Report& report) {
  const std::string format = arguments.format.value_or(format_of(arguments.output) == Format::Json ? "json" : "text");
  if (format != "text" && format != "json") {
    throw UsageError(fmt::format("the formats of explain are text and json, not \"{}\"", printable(format)));
  }
  run_job(arguments, {}, arguments.analyze ? &Job::analyze : &Job::plan, report);
  write_text(format == "json" ? explain_json(report) : explain_text(report),
             arguments.output == "-" ? "" : arguments.output);
}

void run_with_stats(const Arguments& arguments, void (*command)(const Arguments&, Report&)) {
  Report report;
  std::exception_ptr failure;
  try {
    command(arguments, report);
  } catch (const std::exception& error) {
    if (report.status != Report::Status::Interrupted) report.status = Report::Status::Failed;
    report.error = error.what();
    failure = std::current_exception();
  }
  try {
    if (arguments.stats_file) write_stats(stats_json(report), *arguments.stats_file);
  } catch (const Error&) {
    if (!failure) throw;  // Otherwise the job's own error matters more.
  }
  if (failure) std::rethrow_exception(failure);
}

void run_check(const Arguments& arguments) {
  const Settings settings = settings_from(arguments);
  const Interrupts interrupts;
  const auto checks = Context(settings).check(interrupts.token());
  if (checks.empty()) write_text("No source is attached. Use -a NAME=TARGET, or [sources.NAME] in dalang.toml.\n");
  for (const auto& check : checks) {
    write_text(fmt::format("{:6}  {} ({}): {}\n", check.ok ? "ok" : "failed", printable(check.name), check.kind,
                           printable(join(split(check.message, '\n'), " "))));
  }
  const auto failed = std::ranges::count(checks, false, &SourceCheck::ok);
  if (failed > 0) throw SourceError(fmt::format("{} of {} sources failed the check", failed, checks.size()));
}

}  // namespace

void run_command(const Arguments& arguments) {
  switch (arguments.command) {
    case Command::Sql:
    case Command::Run:
      return run_with_stats(arguments, run_program);
    case Command::Explain:
      return run_with_stats(arguments, run_explain);
    case Command::Check:
      return run_check(arguments);
  }
}

}  // namespace dalang::cli
