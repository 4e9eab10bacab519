// What a context remembers of files from one job to the next.
#pragma once

#include <map>
#include <mutex>

#include "file_table.h"

namespace dalang::duck {

/// Many threads may use it.
class TableCache {
 public:
  /// The table that `paths` stand for, as resolve_path() takes them. It has the schema and the statistics that an
  /// earlier job found, unless the options or the files have changed. Throws SourceError.
  TablePtr open(const std::string& name, const std::vector<fs::path>& paths, const CsvOptions& csv, JobDatabase& job,
                std::optional<Format> format = {});

 private:
  struct Entry {
    std::string version;
    CsvOptions csv;
    TablePtr table;
  };

  TablePtr shared_table(const std::string& name, const fs::path& path, std::vector<DataFile> files,
                        const CsvOptions& csv, JobDatabase& job);

  std::mutex mutex_;
  std::map<std::string, Entry> tables_;  ///< By name.
};

}  // namespace dalang::duck
