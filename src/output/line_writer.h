#pragma once

#include "output/destination.h"
#include "output/result_stream.h"

namespace dalang {

/// Writes each row as one line: its only value as it is, or several as `[a, b]`, which is how Wayang writes a record.
/// NULL is `null`, and a line break is `\n` or `\r`.
void write_lines(const ResultStream& result, const OutputTools& tools, Destination& destination);

}  // namespace dalang
