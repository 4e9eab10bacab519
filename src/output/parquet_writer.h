#pragma once

#include "output/destination.h"
#include "output/result_stream.h"

namespace dalang {

void write_parquet(const ResultStream& result, const OutputTools& tools, Destination& destination);

}  // namespace dalang
