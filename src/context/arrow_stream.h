#pragma once

#include "dalang/arrow_c.h"
#include "dalang/dataflow/step.h"

namespace dalang {

/// Starts a job for the rows on a thread of its own, and waits until its columns are known. Throws Error.
ArrowArrayStream export_stream(const Flow& rows);

}  // namespace dalang
