// A scan of CSV files on many threads. They take turns to cut a block from a file, and take blocks apart at once.
#pragma once

#include "tally.h"

namespace dalang::duck {

/// Its cursors throw DataError, SourceError and Cancelled, and Declined where a sample has misled the plan.
StartedScan start_csv_scan(std::shared_ptr<CsvReads> reads, const ScanRequest& request);

}  // namespace dalang::duck
