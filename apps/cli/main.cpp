#include <csignal>
#include <cstdio>
#include <new>

#include "commands.h"
#include "dalang/error.h"
#include "interrupts.h"

namespace {

constexpr int kExitFailed = 1;
constexpr int kExitWrongUsage = 2;

int fail(const char* message, int status) {
  std::fprintf(stderr, "error: %s\n", message);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  // A closed pipe or a file that grows too large is then an error from write(), after which the job cleans up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    if (const auto arguments = dalang::cli::parse_arguments(argc, argv)) dalang::cli::run_command(*arguments);
    return 0;
  } catch (const dalang::UsageError& error) {
    return fail(error.what(), kExitWrongUsage);
  } catch (const dalang::Cancelled& error) {
    return fail(error.what(), dalang::cli::kExitInterrupted);
  } catch (const std::bad_alloc&) {
    return fail("out of memory. Lower memory.limit, so that data spills sooner.", kExitFailed);
  } catch (const std::exception& error) {
    return fail(error.what(), kExitFailed);
  }
}
