// All that is known of a table of CSV files before it is scanned. It never changes, so jobs can share it.
#pragma once

#include "../session.h"
#include "readings.h"

namespace dalang::duck {

/// Where a file has one of the table's columns. With neither a cell nor a constant, the column is NULL.
struct CsvColumnSource {
  ColumnReading reading;
  std::optional<size_t> cell;
  std::optional<std::string> constant;
};

struct CsvPart {
  CsvSurvey survey;
  std::vector<CsvColumnSource> columns;  ///< By field.
};

struct CsvSchema {
  CsvOptions options;
  std::vector<Field> fields;
  size_t first_path_field = 0;  ///< From here on, fields have one value in each file.
  std::vector<CsvPart> parts;   ///< The files that have any text.
  std::vector<std::string> remarks;

  bool is_surveyed_whole() const;
  /// The type in which the scan gives a field.
  Type scanned_type(size_t field) const;
};

/// Unless `wants_whole`, it reads only the start of big files. Throws SourceError, QueryError and Cancelled.
CsvSchema read_csv_schema(const std::vector<DataFile>& files, const CsvOptions& options, bool wants_whole,
                          JobDatabase& job);

}  // namespace dalang::duck
