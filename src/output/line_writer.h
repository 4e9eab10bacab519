#pragma once

#include "output/destination.h"
#include "output/result_stream.h"

namespace dalang {

/// Writes the one column of a result as lines. A value that would not read back as one line is a DataError.
void write_lines(const ResultStream& result, const OutputTools& tools, Destination& destination);

}  // namespace dalang
