#include "head.h"

#include <map>
#include <utility>

#include "cells.h"

namespace dalang::duck {
namespace {

constexpr size_t kHeadRows = 80;

FileHead split_head(std::string_view text, bool is_whole, CsvDialect dialect, char comment) {
  FileHead head{dialect};
  RecordReader reader(text, dialect);
  std::map<size_t, size_t> widths;
  bool follows_gap = false;
  for (CsvRecord record; head.rows.size() < kHeadRows && reader.next(record);) {
    if (!is_whole && reader.position() == text.data() + text.size() && !head.rows.empty()) break;
    if (comment != '\0' && record.text.starts_with(comment)) continue;
    HeadRow row{record.text, reader.position()};
    for (const CsvCell& cell : record.cells) {
      std::string_view value = cell.text();
      const size_t comment_start = comment != '\0' && !cell.is_quoted ? value.find(comment) : std::string_view::npos;
      row.has_quotes |= cell.is_quoted;
      if (!row.cells.emplace_back(without_padding(value.substr(0, comment_start))).empty()) {
        ++row.filled;
        row.used = row.cells.size();
      }
      if (comment_start != std::string_view::npos) break;
    }
    row.has_fault = record.fault != CsvRecord::Fault::None;
    row.follows_gap = std::exchange(follows_gap, row.filled == 0);
    if (row.filled == 0) continue;
    if (row.cells.size() > 1) ++widths[row.cells.size()];
    head.rows.push_back(std::move(row));
  }
  size_t most = 0;
  for (const auto& [width, count] : widths) {
    if (count >= most) head.width = width;
    most = std::max(most, count);
  }
  return head;
}

void classify(FileHead& head) {
  using enum HeadRow::Content;
  for (HeadRow& row : head.rows) {
    for (size_t i = row.contents.size(); i < row.cells.size(); ++i) {
      const std::string& cell = row.cells[i];
      row.contents.push_back(cell.empty() || is_missing_mark(cell) ? Empty : is_typed_value(cell) ? Typed : Text);
    }
  }
}

bool fits(const HeadRow& row, const FileHead& head) { return row.cells.size() == head.width && !row.has_fault; }

/// The rows of the usual width, less the others that are below the first of those. Titles cost nothing.
int64_t regularity(const FileHead& head) {
  int64_t score = 0;
  bool has_started = false;
  for (const HeadRow& row : head.rows) {
    has_started |= row.cells.size() == head.width;
    score += fits(row, head) ? 2 : has_started ? -1 : 0;
  }
  return score;
}

double typed_share(FileHead& head) {
  classify(head);
  double typed = 0;
  double all = 1;
  for (const HeadRow& row : head.rows) {
    typed += static_cast<double>(row.count(HeadRow::Content::Typed));
    all += static_cast<double>(row.filled);
  }
  return typed / all;
}

bool is_flawless(const FileHead& head) {
  return head.width > 1 && std::ranges::all_of(head.rows, [&](const HeadRow& row) { return fits(row, head); });
}

/// Other quoting than the standard's is taken only where it alone makes sense of all rows.
FileHead with_best_quoting(std::string_view text, bool is_whole, char delimiter, const CsvOptions& options) {
  const auto split = [&](char quote, char escape) {
    return split_head(text, is_whole, {delimiter, quote, options.escape.value_or(escape)}, options.comment.value_or(0));
  };
  const char quote = options.quote.value_or('"');
  FileHead head = split(quote, quote);
  const bool has_faults = std::ranges::any_of(head.rows, &HeadRow::has_fault);
  if (has_faults && !options.escape && text.find(std::string{'\\', quote}) != std::string_view::npos) {
    if (FileHead other = split(quote, '\\'); std::ranges::none_of(other.rows, &HeadRow::has_fault)) return other;
  }
  if (options.quote || is_flawless(head)) return head;
  if (text.find('"') == std::string_view::npos && text.find('\'') != std::string_view::npos) {
    if (FileHead other = split('\'', '\''); is_flawless(other)) return other;
  }
  // Files with tabs are often written with no quoting at all.
  const auto is_well_quoted = [](const HeadRow& row) { return row.has_quotes && !row.has_fault; };
  if (has_faults && delimiter == '\t' && std::ranges::none_of(head.rows, is_well_quoted)) {
    if (FileHead other = split('\0', '\0'); is_flawless(other)) return other;
  }
  return head;
}

}  // namespace

FileHead read_head(std::string_view text, bool is_whole, const CsvOptions& options) {
  std::optional<FileHead> best;
  if (!options.delimiter) {
    for (const char delimiter : kUsualDelimiters) {
      if (text.find(delimiter) == std::string_view::npos) continue;
      FileHead head = with_best_quoting(text, is_whole, delimiter, options);
      if (head.width == 1) continue;
      const int64_t lead = best ? regularity(head) - regularity(*best) : 1;
      if (lead > 0 || (lead == 0 && typed_share(head) > typed_share(*best))) best = std::move(head);
    }
  }
  FileHead head =
      best ? std::move(*best) : with_best_quoting(text, is_whole, options.delimiter.value_or('\0'), options);
  classify(head);
  return head;
}

}  // namespace dalang::duck
