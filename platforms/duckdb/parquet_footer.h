// What a Parquet file says about itself, for estimates only. DuckDB's parquet_metadata() gives the same, but takes
// 20 ms on a table of six million rows, which is most of the time that planning may take.
#pragma once

#include <map>

#include "files.h"

namespace dalang::duck {

enum class PhysicalType : uint8_t { Boolean, Int32, Int64, Int96, Float, Double, Bytes, FixedBytes };

/// One column of one row group.
struct ColumnChunk {
  PhysicalType type = PhysicalType::Boolean;
  int64_t values = 0;
  int64_t uncompressed_bytes = 0;
  int64_t dictionary_offset = 0;  ///< 0 without a dictionary.
  std::optional<int64_t> nulls;
  std::optional<std::string> min;  ///< In Parquet's plain encoding.
  std::optional<std::string> max;
};

struct ParquetColumn {
  double micros_per_unit = 1;  ///< For times and timestamps.
  std::vector<ColumnChunk> chunks;
};

struct ParquetFooter {
  int64_t rows = 0;
  std::vector<int64_t> group_starts;                          ///< The first row of each row group.
  std::map<std::string, ParquetColumn, std::less<>> columns;  ///< By name. Nested ones have no chunks.
};

struct Dictionary {
  int64_t values = 0;
  int64_t bytes = 0;
};

/// These throw DataError for a file that they do not understand.
ParquetFooter read_footer(const DataFile& file);
Dictionary read_dictionary(const DataFile& file, const ColumnChunk& chunk);

}  // namespace dalang::duck
