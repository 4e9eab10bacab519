// How one file is written, and where its rows start.
#pragma once

#include "../files.h"
#include "records.h"
#include "typed_header.h"

namespace dalang::duck {

struct CsvLayout {
  DataFile file;
  std::pair<uintmax_t, fs::file_time_type> stamp;  ///< Its size and time, when all this was found.
  bool is_legacy = false;                          ///< Whether it is taken for Windows-1252.
  bool is_encoding_named = false;
  CsvDialect dialect;
  char comment = '\0';

  int64_t first_line = 1;   ///< Of the header, or else of the first row.
  int64_t data_offset = 0;  ///< In its UTF-8 text.
  int64_t data_line = 1;
  std::vector<std::string> header;  ///< Empty if it has none.
  std::optional<TypedHeader> typed;
  /// Its columns. None if the file has no text.
  size_t width = 0;
  /// A row has `width` cells, or this many if rows end with delimiters. Those further cells are empty.
  size_t padded_width = 0;

  std::vector<std::string> remarks;

  bool has_changed() const;
};

/// Looks at the start of the file. Throws SourceError.
CsvLayout find_layout(const DataFile& file, const CsvOptions& options, bool is_legacy);

}  // namespace dalang::duck
