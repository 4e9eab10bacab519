// One run of a stage on its platform.
#pragma once

#include "executor/stage_run.h"

namespace dalang {

/// Brings rows here for a consumer that does not take them where they are.
using FetchLeftRows = std::function<SharedRows(const LeftRows& rows, const std::stop_token& stop)>;

/// Connects the stage to its inputs and its output, runs it, and takes its figures. `fail` becomes StageIo::fail.
void run_on_platform(StageRun& run, const FetchLeftRows& fetch,
                     std::function<void(const std::exception_ptr&)> fail = {});

}  // namespace dalang
