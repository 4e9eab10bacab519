// Files as tables.
#pragma once

#include <map>
#include <mutex>

#include "dalang/plan/plan.h"
#include "dalang/sqlgen/duckdb_dialect.h"
#include "files.h"
#include "session.h"
#include "typed_csv.h"

namespace dalang::duck {

/// The key of the setting that is CsvOptions::typed_headers.
constexpr const char* kTypedHeaders = "csv.typed_headers";

struct FileTable : DuckDbTable {
  std::vector<DataFile> files;  ///< At least one, and all of one format.
  /// For Arrow files, which DuckDB cannot read itself: the input that does, and what it expects to find.
  std::unique_ptr<InputHandle> input;
  double input_rows = 0;
  std::optional<TypedCsv> typed_csv;

  /// What jobs have found, by the fields that they read and compared.
  mutable std::map<std::pair<std::vector<size_t>, std::vector<size_t>>, TableStatistics> statistics;
  mutable std::mutex statistics_mutex;
};

/// The data files that a file, a folder or a glob stands for. Throws SourceError if there is none.
std::vector<DataFile> resolve_path(const fs::path& path, JobDatabase& job);

/// Reads the schema of the `files` that `path` stands for. Throws SourceError.
TablePtr open_table(std::string name, const fs::path& path, std::vector<DataFile> files, const CsvOptions& csv,
                    JobDatabase& job);

/// A better message for the `error` of a plan, if it comes from a line of one of the files that the plan scans.
std::optional<std::string> locate_in_files(const NodePtr& plan, const std::string& error,
                                           EmbeddedConnection& connection);

/// Turns DuckDB's cache of Parquet footers off for good. The cache knows a file by its size and the second of its
/// last change, so it is safe only while all files that are read are known to be older than that.
void stop_caching_footers(EmbeddedConnection& connection);

}  // namespace dalang::duck
