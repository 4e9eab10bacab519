// CSV files as a table of one job.
#pragma once

#include "../file_table.h"

namespace dalang::duck {

struct CsvReads;
struct CsvSchema;

struct CsvTable : FileTable {
  std::shared_ptr<const CsvSchema> schema;
  /// These two are null in the table that jobs share, which cannot be scanned.
  std::shared_ptr<CsvReads> reads;
  std::shared_ptr<ScannerHandle> scanner;
};

/// Finds the columns of `table`'s files. Throws SourceError and QueryError.
void survey_csv_table(CsvTable& table, const CsvOptions& options, JobDatabase& job);
/// Whether the job can use it, as it can unless it has found that the table's sample misleads.
bool serves_job(const CsvTable& shared, const JobDatabase& job);
/// Catalog::guesses_behind(), for the job's tables. It takes back the remarks on those samples.
std::vector<std::string> samples_behind(const Error& error, const JobDatabase& job);
TablePtr bind_csv_table(const CsvTable& shared, JobDatabase& job);

/// Makes the estimates better with what the survey found, and with a sample of values.
void add_csv_statistics(const CsvTable& table, const TableUse& use, TableStatistics& statistics);

/// Whether a scan in the plan may fail after it has given rows that the user should then not see.
bool may_decline_files(const NodePtr& plan);
/// The plan with scans that leave out the partitions which their filters rule out.
NodePtr without_unwanted_partitions(const NodePtr& plan, EmbeddedConnection& connection);
/// After the plan has run, checks the rows that it did not need of tables with rejects. Throws as their scans do.
void finish_reads(const NodePtr& plan, const std::stop_token& stop);

}  // namespace dalang::duck
