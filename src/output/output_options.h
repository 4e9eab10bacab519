// Output::options, checked and typed.
#pragma once

#include "dalang/plan/type.h"
#include "output/formats.h"

namespace dalang {

/// What becomes of the rows that a partitioned folder has already.
enum class FolderMode : uint8_t { Create, Overwrite, OverwritePartitions, Append };

struct CsvOutput {
  std::string delimiter = ",";
  char decimal_separator = '.';
  std::string new_line = "\n";
  std::string null_text;
  bool bom = false;
  bool escape_formulas = false;
  bool quote_all = false;
  std::vector<std::string> quoted_columns;
  std::string date_format;
  std::string timestamp_format;
};

struct ParquetOutput {
  std::string codec;  ///< Empty leaves it to DuckDB.
  std::optional<int64_t> level;
  std::optional<int64_t> row_group_size;
};

struct OutputOptions {
  Format format = Format::Csv;
  Compression compression = Compression::None;
  bool header = true;
  CsvOutput csv;
  ParquetOutput parquet;
  std::string sheet = "Sheet1";
  std::vector<std::string> partition_by;
  FolderMode folder_mode = FolderMode::Create;
};

/// Throws UsageError.
OutputOptions parse_output_options(const Output& output);

/// The positions of the columns that an option names. Case is ignored, but an exact match wins. Throws QueryError.
std::vector<size_t> named_columns(std::string_view option, const std::vector<std::string>& names,
                                  const std::vector<Field>& fields);

}  // namespace dalang
