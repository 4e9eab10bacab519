#pragma once

#include "output/destination.h"
#include "output/output_options.h"
#include "output/result_stream.h"

namespace dalang {

void write_parquet(const ResultStream& result, const ParquetOutput& options, const OutputTools& tools,
                   Destination& destination);

}  // namespace dalang
