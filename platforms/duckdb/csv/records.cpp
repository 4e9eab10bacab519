#include "records.h"

#include "cells.h"

namespace dalang::duck {
namespace {

constexpr size_t kFirstCells = 32;

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

const char* after_line_end(const char* at, const char* end) {
  if (at == end) return end;
  return at + (at[0] == '\r' && at + 1 != end && at[1] == '\n' ? 2 : 1);
}

ByteFinder quote_finder(std::string_view text, CsvDialect dialect) {
  const char escape = dialect.escape != '\0' ? dialect.escape : dialect.quote;
  return {text, dialect.quote, escape, escape};
}

/// Whether `at`, which is a quote or an escape, makes the byte after it plain.
bool escapes_next(const char* at, const char* end, CsvDialect dialect) {
  return at + 1 != end && (at[1] == dialect.quote || (at[0] != dialect.quote && at[1] == dialect.escape));
}

/// `at` is just after the opening quote. Gives the end if there is no closing one.
const char* closing_quote(const char* at, const char* end, CsvDialect dialect, ByteFinder& quotes, bool& has_escapes) {
  while ((at = quotes.find(at)) != end) {
    if (escapes_next(at, end, dialect)) {
      has_escapes = true;
      ++at;
    } else if (*at == dialect.quote) {
      break;
    }
    ++at;
  }
  return at;
}

bool opens_cell(const char* quote, const char* start, CsvDialect dialect) {
  while (quote != start && quote[-1] == ' ' && dialect.delimiter != ' ') --quote;
  return quote == start || is_line_end(quote[-1]) || (dialect.delimiter != '\0' && quote[-1] == dialect.delimiter);
}

}  // namespace

RecordReader::RecordReader(std::string_view text, CsvDialect dialect)
    : at_(text.data()),
      end_(text.data() + text.size()),
      dialect_(dialect),
      separators_(text, '\n', '\r', dialect.delimiter != '\0' ? dialect.delimiter : '\n'),
      quotes_(quote_finder(text, dialect)),
      cells_(kFirstCells) {}

bool RecordReader::next(CsvRecord& record) {
  if (at_ == end_) return false;
  // Copies stay in registers, which members cannot while cells are written.
  ByteFinder separators = separators_;
  const CsvDialect dialect = dialect_;
  const char* const end = end_;
  const char* at = at_;
  CsvCell* cell = cells_.data();
  const CsvCell* room = cell + cells_.size();
  record.fault = CsvRecord::Fault::None;
  while (true) {
    const char* closed = *at == dialect.quote || *at == ' ' ? read_quoted(at, *cell, record) : nullptr;
    const char* stop = separators.find(closed != nullptr ? closed : at);
    if (closed == nullptr) {
      *cell = {at, static_cast<uint32_t>(stop - at), false};
    } else if (stop != closed && !without_padding({closed, stop}).empty()) {
      record.fault = CsvRecord::Fault::TextAfterQuote;
    }
    ++cell;
    at = stop;
    if (at == end || *at != dialect.delimiter) break;
    ++at;
    if (cell == room) {
      const size_t count = cells_.size();
      cells_.resize(2 * count);
      cell = &cells_[count];
      room = cell + count;
    }
  }
  record.text = {at_, at};
  record.cells = {cells_.data(), cell};
  at_ = after_line_end(at, end);
  separators_ = separators;
  return true;
}

const char* RecordReader::read_quoted(const char* at, CsvCell& cell, CsvRecord& record) {
  while (at != end_ && *at == ' ' && dialect_.delimiter != ' ') ++at;
  if (at == end_ || *at != dialect_.quote || dialect_.quote == '\0') return nullptr;
  bool has_escapes = false;
  const char* closing = closing_quote(at + 1, end_, dialect_, quotes_, has_escapes);
  const std::string_view text = has_escapes ? unescaped({at + 1, closing}) : std::string_view(at + 1, closing);
  cell = {text.data(), static_cast<uint32_t>(text.size()), true};
  if (closing != end_) return closing + 1;
  record.fault = CsvRecord::Fault::OpenQuote;
  return end_;
}

std::string_view RecordReader::unescaped(std::string_view text) {
  if (unescaped_.capacity() == 0) unescaped_.reserve(end_ - text.data());
  const size_t start = unescaped_.size();
  const char* end = text.data() + text.size();
  for (const char* at = text.data(); at != end; ++at) {
    const bool is_special = *at == dialect_.quote || (*at == dialect_.escape && *at != '\0');
    if (is_special && escapes_next(at, end, dialect_)) ++at;
    unescaped_.push_back(*at);
  }
  return {unescaped_.data() + start, unescaped_.size() - start};
}

std::optional<size_t> record_boundary(std::string_view text, size_t least, CsvDialect dialect) {
  if (least >= text.size()) return std::nullopt;
  const char* start = text.data();
  const char* end = start + text.size();
  ByteFinder line_ends(text, '\n', '\r', '\r');
  const char* line_end = line_ends.find(start + least);
  if (dialect.quote != '\0' && text.find(dialect.quote) != std::string_view::npos) {
    ByteFinder quotes = quote_finder(text, dialect);
    bool has_escapes = false;
    for (const char* at = quotes.find(start); at < line_end; at = quotes.find(at + 1)) {
      if (*at != dialect.quote || !opens_cell(at, start, dialect)) continue;
      at = closing_quote(at + 1, end, dialect, quotes, has_escapes);
      if (at == end) return std::nullopt;
      if (at > line_end) line_end = line_ends.find(at);
    }
  }
  if (end - line_end < 2) return std::nullopt;
  return after_line_end(line_end, end) - start;
}

int64_t count_lines(std::string_view text) {
  int64_t count = 0;
  const char* end = text.data() + text.size();
  ByteFinder line_ends(text, '\n', '\r', '\r');
  for (const char* at = line_ends.find(text.data()); at != end; at = line_ends.find(at + 1)) {
    count += at[0] == '\r' && at + 1 != end && at[1] == '\n' ? 0 : 1;
  }
  return count;
}

}  // namespace dalang::duck
