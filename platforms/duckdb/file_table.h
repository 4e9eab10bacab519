// Files as tables.
#pragma once

#include <map>
#include <mutex>

#include "csv/options.h"
#include "dalang/plan/plan.h"
#include "dalang/sqlgen/duckdb_dialect.h"
#include "files.h"
#include "session.h"

namespace dalang::duck {

/// What jobs have found of a table, by the fields that they read and compared.
struct KnownStatistics {
  std::mutex mutex;
  std::map<std::pair<std::vector<size_t>, std::vector<size_t>>, TableStatistics> by_use;
};

struct FileTable : DuckDbTable {
  std::vector<DataFile> files;  ///< At least one, and all of one format.
  /// For Arrow files and workbooks, which DuckDB cannot read itself: the input that does, and what it expects to find.
  std::shared_ptr<InputHandle> input;
  double input_rows = 0;
  std::vector<std::string> remarks;  ///< For each job that reads it.
  std::shared_ptr<KnownStatistics> statistics = std::make_shared<KnownStatistics>();
};

/// The data files that a file, a folder or a glob stands for. With a `format`, a file or a glob's match has that
/// whatever its name, and a folder's other files do not count. Throws SourceError if there is none.
std::vector<DataFile> resolve_path(const fs::path& path, JobDatabase& job, std::optional<Format> format = {});

/// Throws UsageError if a table over `path` would read the file for rejects, now or once that is written.
void refuse_read_rejects(const fs::path& path, const std::string& rejects);

/// Reads the schema of the `files` that `path` stands for. Throws SourceError and QueryError.
TablePtr open_table(std::string name, const fs::path& path, std::vector<DataFile> files, const CsvOptions& csv,
                    JobDatabase& job);

/// Turns DuckDB's cache of Parquet footers off for good. The cache knows a file by its size and the second of its
/// last change, so it is safe only while all files that are read are known to be older than that.
void stop_caching_footers(EmbeddedConnection& connection);

}  // namespace dalang::duck
