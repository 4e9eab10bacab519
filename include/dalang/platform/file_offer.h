// Lets the last stage of a job write the job's Parquet files itself, so that its rows do not pass through this process.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dalang/plan/type.h"

namespace DALANG_API dalang {

struct WrittenFile {
  std::filesystem::path path;
  /// For each partition key, its value as a cast to VARCHAR gives it. Nothing is NULL.
  std::vector<std::optional<std::string>> keys;
};

struct WrittenFiles {
  /// One for each partition, with its rows in the order of the stage's. Without keys there is one, even for no rows.
  std::vector<WrittenFile> files;
  int64_t rows = 0;
};

/// A stage is free to ignore it. One that takes it sets `written` once the files are complete, and gives no rows.
/// The job then moves them to its target, which thus appears whole or not at all.
struct FileOffer {
  /// An absolute path in a private folder beside the target. Nothing is there yet, and the job removes what stays.
  std::filesystem::path folder;
  /// The files must read back with these names and types, less the partition keys. A HUGEINT is DECIMAL(38,0).
  std::vector<Field> fields;
  std::vector<size_t> columns;         ///< For each field, its position among the columns of the fragment's root.
  std::vector<size_t> partition_keys;  ///< Positions in `fields`.
  std::string codec;                   ///< `uncompressed`, `snappy`, `gzip` or `zstd`.

  std::optional<WrittenFiles> written{};
};

}  // namespace DALANG_API dalang
