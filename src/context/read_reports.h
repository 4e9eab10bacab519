// What a job read, for its report. docs/scheduling.md says what is counted.
#pragma once

#include "context/job_sessions.h"
#include "dalang/platform/read_log.h"
#include "executor/execution.h"

namespace dalang {

/// What is read more than once keeps its largest counts.
void add_read(ReadReport read, Report& report);

/// The rows of the tables whose statistics are exact, as a Parquet file's are, by name.
using TableSizes = std::map<std::string, int64_t>;
/// Has the options fill `sizes`, which must outlive them, as the optimizer asks for statistics.
void note_sizes(OptimizerOptions& options, TableSizes& sizes);

/// Adds the tables that the plan scans, with their rows where those of a stage or the sizes tell them.
void add_scans(const PlacedPlan& plan, const std::vector<StageFigures>& figures, const JobSessions& sessions,
               const TableSizes& sizes, Report& report);
/// Adds what the readers themselves found.
void add_logged_reads(const ReadLog& log, Report& report);

}  // namespace dalang
