#include <csignal>

#include "commands.h"
#include "interrupts.h"

namespace {

constexpr int kExitFailed = 1;
constexpr int kExitWrongUsage = 2;

int exit_status(const dalang::Report& report) {
  if (report.error_kind.empty()) return 0;
  if (report.status == dalang::Report::Status::Interrupted) return dalang::cli::kExitInterrupted;
  return report.error_kind == "usage" ? kExitWrongUsage : kExitFailed;
}

}  // namespace

int main(int argc, char** argv) {
  // A closed pipe or a file that grows too large is then an error from write(), after which the job cleans up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  dalang::cli::Log log(argc, argv);
  dalang::ScriptReport report;
  try {
    const auto arguments = dalang::cli::parse_arguments(argc, argv);
    if (!arguments) return 0;
    dalang::cli::run_command(*arguments, log, report);
  } catch (const std::exception& error) {
    report.fail(error);
    log.error(report.total());
  }
  log.end_job(report.total());
  return exit_status(report.total());
}
