// CSV files whose header declares the types. Nothing is guessed, and no value is rounded to fit.
#pragma once

#include "csv_header.h"
#include "csv_records.h"

namespace dalang::duck {

class TypedCsv {
 public:
  /// Nothing unless the first of the files has a typed header. Throws SourceError.
  static std::optional<TypedCsv> open(const std::vector<DataFile>& files, const CsvOptions& options,
                                      EmbeddedConnection& connection);

  /// What names the table after FROM. `argument` names the files in SQL.
  std::string reader(const std::string& argument) const;

  /// If `error` is from a scan of this table, a message that has the file and the line, which a scan does not know.
  std::optional<std::string> locate(const std::string& error, EmbeddedConnection& connection) const;

 private:
  /// The error of a value that does not fit, up to that value.
  std::string misfit_start(const CsvColumn& column) const;
  std::string ragged_error() const;

  std::vector<DataFile> files_;
  std::vector<CsvColumn> columns_;
  char delimiter_ = ',';               ///< Of the rows.
  bool needs_lenient_reader_ = false;  ///< To get past the header.
};

/// The options of read_csv for Wayang's files with no types, if these are such: commas part the names in the header,
/// and something else parts the values.
std::optional<std::string> mixed_delimiter_options(const DataFile& file, const CsvOptions& options,
                                                   EmbeddedConnection& connection);

}  // namespace dalang::duck
