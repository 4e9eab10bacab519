// Batches as DuckDB's chunks, without copying what has the same layout in both.
#pragma once

#include "dalang/platform/batch.h"
#include "embedded/handles.h"

namespace dalang::embedded {

/// Many threads may use it.
class BatchImporter {
 public:
  /// The most rows of a chunk.
  static constexpr int64_t kChunkRows = 2048;

  /// `connection` only lends its settings, and may be in use elsewhere.
  BatchImporter(const std::vector<Field>& fields, duckdb_connection connection);

  /// Makes `output` refer to some rows of `batch`, which the caller keeps alive while DuckDB uses them.
  void import(const Batch& batch, int64_t first, int64_t count, duckdb_data_chunk output) const;

 private:
  std::vector<Type> types_;
  duckdb_connection connection_;
  ConvertedSchema schema_;
};

}  // namespace dalang::embedded
