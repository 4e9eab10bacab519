// The columns that come from the paths of a table's files: the file's name, and Hive partitions.
#pragma once

#include "../files.h"
#include "options.h"

namespace dalang::duck {

struct PathColumn {
  DeclaredColumn declared;
  std::vector<std::optional<std::string>> values;  ///< By file.
};

/// Throws SourceError if partitions are asked for, and the files' differ.
std::vector<PathColumn> path_columns(const std::vector<DataFile>& files, const CsvOptions& options);

}  // namespace dalang::duck
