// What a context remembers of files from one job to the next.
#pragma once

#include <map>
#include <mutex>

#include "file_table.h"

namespace dalang::duck {

/// Many threads may use it.
class TableCache {
 public:
  /// The table that `path` stands for. It is the one that an earlier job got, with the statistics that were found
  /// then, unless the options or the files have changed. Throws SourceError.
  TablePtr open(const std::string& name, const fs::path& path, const CsvOptions& csv, JobDatabase& job);

 private:
  struct Entry {
    std::string version;
    CsvOptions csv;
    TablePtr table;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> tables_;  ///< By name.
};

}  // namespace dalang::duck
