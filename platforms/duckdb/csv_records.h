// CSV text as lines and records, for what DuckDB's reader does not tell: a raw header, and the line of a value.
#pragma once

#include "dalang/platform/embedded.h"
#include "files.h"

namespace dalang::duck {

/// The first lines of a file that is not empty, without their ends and a byte order mark.
std::vector<std::string> first_lines(const DataFile& file, EmbeddedConnection& connection);

struct CsvRecord {
  int64_t line = 0;  ///< Where it starts, from 1.
  std::vector<std::string> fields;
};

/// Puts lines together into records. It skips the first line, which is the header, and empty lines.
class RecordSplitter {
 public:
  explicit RecordSplitter(char delimiter) : delimiter_(delimiter) {}

  /// The record that ends with this line, if one does. It lasts until the next call.
  const CsvRecord* add_line(std::string_view line);

 private:
  char delimiter_;
  int64_t lines_ = 0;
  bool in_quotes_ = false;
  CsvRecord record_;
};

/// The first record below the header for which `wanted` holds.
std::optional<CsvRecord> find_record(const DataFile& file, char delimiter,
                                     const std::function<bool(const CsvRecord&)>& wanted,
                                     EmbeddedConnection& connection);

}  // namespace dalang::duck
