// Writes a job's result. This is outside the plan, so it is the same wherever the last stage ran.
#pragma once

#include "output/destination.h"
#include "output/result_stream.h"

namespace dalang {

/// Writes all rows. It throws PipeClosed if the reader of a pipe goes away.
void write_result(const ResultStream& result, Format format, const OutputTools& tools, Destination& destination);

}  // namespace dalang
