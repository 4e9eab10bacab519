// Writes a job's result. This is outside the plan, so it is the same wherever the last stage ran.
#pragma once

#include <set>

#include "dalang/platform/storage.h"
#include "output/destination.h"
#include "output/output_options.h"
#include "output/result_stream.h"

namespace dalang {

/// Writes results in one format, to one file or many.
struct ResultWriter {
  OutputOptions options;
  OutputTools tools;
  Storage storage;
  /// About values that the format could not hold as they were.
  std::set<std::string> warnings;

  /// Writes all rows. It throws PipeClosed if the reader of a pipe goes away.
  void write(const ResultStream& result, Destination& destination);
};

}  // namespace dalang
