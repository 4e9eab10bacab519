#include "commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "calibrate.h"
#include "dalang/context.h"
#include "dalang/text.h"
#include "inputs.h"
#include "interrupts.h"
#include "jobs.h"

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

void run_explain(const Arguments& arguments, Report& report) {
  const std::string format = arguments.format.value_or(format_of(arguments.output) == Format::Json ? "json" : "text");
  if (format != "text" && format != "json") {
    throw UsageError(fmt::format("the formats of explain are text and json, not \"{}\"", printable(format)));
  }
  explain_job(arguments, report);
  write_text(format == "json" ? explain_json(report) : explain_text(report),
             arguments.output == "-" ? "" : arguments.output);
}

void run_with_stats(const Arguments& arguments, void (*command)(const Arguments&, Report&)) {
  Report report;
  std::exception_ptr failure;
  try {
    command(arguments, report);
  } catch (const std::exception& error) {
    const bool interrupted = dynamic_cast<const Cancelled*>(&error) != nullptr;
    report.status = interrupted ? Report::Status::Interrupted : Report::Status::Failed;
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
      return run_with_stats(arguments, run_jobs);
    case Command::Explain:
      return run_with_stats(arguments, run_explain);
    case Command::Check:
      return run_check(arguments);
    case Command::Calibrate:
      return run_calibrate(arguments, arguments.reset);
    case Command::Forget:
      return Context(settings_from(arguments)).reset_learning();
  }
}

}  // namespace dalang::cli
