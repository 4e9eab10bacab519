// UTF-8 text as records and cells. A line ends with LF, CR LF or CR, in any mix.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "byte_finder.h"

namespace dalang::duck {

/// The delimiters that are tried when none is set. The rarer in text come first.
constexpr std::string_view kUsualDelimiters = "\t;|,";

/// Zero stands for none. A quote opens a cell only at its start, or after spaces there.
struct CsvDialect {
  char delimiter = ',';
  char quote = '"';
  char escape = '"';  ///< A doubled quote is one quote too.
};

struct CsvCell {
  const char* data = nullptr;
  uint32_t size = 0;
  bool is_quoted = false;

  std::string_view text() const { return {data, size}; }
};

struct CsvRecord {
  enum class Fault : uint8_t { None, TextAfterQuote, OpenQuote };

  std::string_view text;     ///< Without its line end.
  std::span<CsvCell> cells;  ///< At least one. They last until the next record is read.
  Fault fault = Fault::None;
};

/// The text of cells lasts as long as the reader and its own text do.
class RecordReader {
 public:
  /// `text` is part of a PaddedText, and starts with a record.
  RecordReader(std::string_view text, CsvDialect dialect);

  bool next(CsvRecord& record);
  /// Where the next record starts.
  const char* position() const { return at_; }

 private:
  /// Gives the place after the closing quote, or null if the cell is not quoted.
  const char* read_quoted(const char* at, CsvCell& cell, CsvRecord& record);
  std::string_view unescaped(std::string_view text);

  const char* at_;
  const char* end_;
  CsvDialect dialect_;
  ByteFinder separators_;
  ByteFinder quotes_;
  std::vector<CsvCell> cells_;
  std::vector<char> unescaped_;  ///< It is never moved, since it has room for all the text.
};

/// Where the first record starts that lies wholly after `least` bytes. Nothing if the text ends before that is certain.
std::optional<size_t> record_boundary(std::string_view text, size_t least, CsvDialect dialect);

/// The line ends in a part of a PaddedText.
int64_t count_lines(std::string_view text);

/// Tells the lines of ascending places in a PaddedText.
class LineCounter {
 public:
  LineCounter(const char* start, int64_t line) : at_(start), line_(line) {}
  int64_t line_at(const char* place) {
    line_ += count_lines({at_, place});
    at_ = place;
    return line_;
  }

 private:
  const char* at_;
  int64_t line_;
};

}  // namespace dalang::duck
