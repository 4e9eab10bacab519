#include "calibrate.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/context.h"
#include "dalang/text.h"
#include "interrupts.h"

namespace dalang::cli {

void run_calibrate(const Settings& settings, bool reset) {
  const Interrupts interrupts;
  const Context context(settings);
  if (reset) {
    context.reset_calibration();
    write_text("The cost profile is gone, so the built-in costs hold.\n");
    return;
  }
  const auto results = context.calibrate(interrupts.token());
  for (const auto& result : results) {
    write_text(fmt::format("{:6}  {} ({}): {}\n", result.ok ? "ok" : "failed", printable(result.name), result.kind,
                           printable(join(split(result.message, '\n'), " "))));
  }
  const auto failed = std::ranges::count(results, false, &CalibrationResult::ok);
  if (failed == 0) return;
  throw SourceError(fmt::format("{} of {} engines and sources could not be measured, and keep the costs that they had",
                                failed, results.size()));
}

}  // namespace dalang::cli
