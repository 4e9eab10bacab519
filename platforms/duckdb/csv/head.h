// The first rows of a file, from which its dialect and its header are found.
#pragma once

#include "options.h"
#include "records.h"

namespace dalang::duck {

struct HeadRow {
  enum class Content : uint8_t { Empty, Text, Typed };

  std::string_view text;
  const char* end = nullptr;       ///< After its line end.
  std::vector<std::string> cells;  ///< Without padding.
  std::vector<Content> contents;   ///< A word for a missing value counts as empty.
  size_t filled = 0;               ///< How many cells are not empty.
  size_t used = 0;                 ///< The cells up to the last of those.
  bool follows_gap = false;        ///< Whether an empty row is just above it.
  bool has_fault = false;
  bool has_quotes = false;

  size_t count(Content content) const { return std::ranges::count(contents, content); }
};

/// It has no empty rows.
struct FileHead {
  CsvDialect dialect;
  std::vector<HeadRow> rows;
  size_t width = 1;  ///< The cells that most rows have.
};

/// Splits `text`, which is part of a PaddedText, in the dialect that suits it best of those that the options allow.
/// Unless it `is_whole`, its last record may be cut short.
FileHead read_head(std::string_view text, bool is_whole, const CsvOptions& options);

}  // namespace dalang::duck
