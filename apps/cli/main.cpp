#include <malloc.h>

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

/// A job frees and allocates large buffers all the time. Handing each back to the kernel doubles its system time.
void keep_freed_memory() {
  constexpr int kMegabyte = 1 << 20;
  mallopt(M_MMAP_THRESHOLD, 32 * kMegabyte);
  mallopt(M_TRIM_THRESHOLD, 64 * kMegabyte);
}

}  // namespace

int main(int argc, char** argv) {
  // A closed pipe or a file that grows too large is then an error from write(), after which the job cleans up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  keep_freed_memory();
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
