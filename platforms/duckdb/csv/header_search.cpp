#include "header_search.h"

#include <set>

#include "cells.h"
#include "dalang/text.h"
#include "numbers.h"

namespace dalang::duck {
namespace {

using enum HeadRow::Content;

constexpr size_t kMostTitleRows = 40;
constexpr size_t kMostUnitBytes = 16;
constexpr auto kUnits =
    std::to_array<std::string_view>({"%",  "$",  "€", "£",  "eur", "usd", "gbp", "chf", "kg", "g",  "t",   "km", "m",
                                     "cm", "mm", "l", "ml", "h",   "min", "s",   "ms",  "°c", "°f", "pcs", "kwh"});

/// Whether most values of the column are typed, in the regular rows below `row`.
bool is_typed_below(const FileHead& head, size_t row, size_t column) {
  int64_t lead = 0;
  for (size_t i = row + 1; i < head.rows.size(); ++i) {
    const auto& contents = head.rows[i].contents;
    if (contents.size() != head.width || column >= contents.size()) continue;
    lead += contents[column] == Typed ? 1 : contents[column] == Text ? -1 : 0;
  }
  return lead > 0;
}

/// How many of the row's cells are text above a typed column.
size_t naming_cells(const FileHead& head, size_t row) {
  size_t count = 0;
  for (size_t column = 0; column < head.rows[row].contents.size(); ++column) {
    count += head.rows[row].contents[column] == Text && is_typed_below(head, row, column) ? 1 : 0;
  }
  return count;
}

/// Whether its typed cells are two or more years in a row, as in `country,2023,2024`.
bool names_years(const HeadRow& row) {
  std::vector<int64_t> years;
  for (size_t i = 0; i < row.cells.size(); ++i) {
    if (row.contents[i] != Typed) continue;
    PlainNumber year;
    if (!year.read(row.cells[i], '\0') || year.unscaled < 1900 || year.unscaled > 2100) return false;
    if (!years.empty() && std::abs(year.unscaled - years.back()) != 1) return false;
    years.push_back(year.unscaled);
  }
  return years.size() > 1 && row.contents[0] != Typed;
}

bool may_be_header(const FileHead& head, const HeadRow& row) {
  const auto ends_like_it = [&](const HeadRow& other) {
    return other.cells.size() == head.width && other.used == row.used;
  };
  const bool fits = row.cells.size() == head.width || std::ranges::any_of(head.rows, ends_like_it);
  return fits && !row.has_fault && row.filled >= std::min<size_t>(head.width, 2) && 2 * row.filled > row.used &&
         (row.count(Typed) == 0 || names_years(row));
}

/// `has_gap` says that an empty row is between the two, and `is_sure` that the header has text above typed columns.
bool is_title_above(const HeadRow& title, const HeadRow& header, bool has_gap, bool is_sure) {
  const bool is_narrow = title.cells.size() < header.cells.size() && title.used < header.used;
  if (title.cells.size() != header.cells.size() && title.text.starts_with('#')) return true;
  if (is_narrow) return title.filled == 1 || is_sure || has_gap;
  if (has_gap && is_sure &&
      (title.cells.size() != header.cells.size() || title.count(Typed) > 0 || title.filled == 1)) {
    return true;
  }
  // A spreadsheet pads its titles with empty cells. A header whose first column has no name looks much the same.
  const bool lacks_first_name = title.cells[0].empty() && title.filled + 1 == header.filled;
  const size_t distinct = std::set(title.cells.begin(), title.cells.end()).size();
  if (is_sure && title.filled == header.filled && title.count(Typed) == 0 && 2 * distinct <= title.filled) return true;
  if (title.filled >= header.filled || (lacks_first_name && !has_gap)) return false;
  if (title.filled == 1) return is_sure || has_gap || header.filled > 2;
  return is_sure && (has_gap || 2 * title.filled <= header.filled + 1);
}

/// A title with as many cells as the header shows by an empty row below it, or by the spaces after its commas.
bool is_set_apart(const FileHead& head, size_t title, size_t header) {
  const auto& rows = head.rows;
  const auto is_prose = [&](const HeadRow& row) {
    return row.text.find(std::string{head.dialect.delimiter, ' '}) != std::string_view::npos;
  };
  if (header + 1 == rows.size()) return false;
  return (rows[header].follows_gap && !rows[header + 1].follows_gap && title + 1 == header) ||
         (is_prose(rows[title]) && !is_prose(rows[header]) && !is_prose(rows[header + 1]));
}

}  // namespace

size_t title_rows(const FileHead& head) {
  const auto& rows = head.rows;
  const auto is_comment = [&](const HeadRow& row) {
    return row.text.starts_with('#') && row.cells.size() != head.width;
  };
  size_t found = std::ranges::find_if_not(rows, is_comment) - rows.begin();
  if (found == rows.size()) return 0;
  for (size_t header = found + 1; header < std::min(rows.size(), kMostTitleRows); ++header) {
    if (!may_be_header(head, rows[header])) continue;
    const bool is_sure = names_years(rows[header]) || naming_cells(head, header) > 0;
    bool has_gap = false;
    bool are_titles = true;
    for (size_t title = header; are_titles && title-- > 0;) {
      has_gap |= rows[title + 1].follows_gap;
      are_titles =
          is_title_above(rows[title], rows[header], has_gap, is_sure) || (is_sure && is_set_apart(head, title, header));
    }
    if (are_titles) found = header;
  }
  return found;
}

bool is_header_row(const FileHead& head, size_t row) {
  const size_t typed = head.rows[row].count(Typed);
  if (typed == 0 || names_years(head.rows[row])) return true;
  if (row + 1 == head.rows.size()) return false;
  size_t like_below = 0;
  for (size_t column = 0; column < head.rows[row].contents.size(); ++column) {
    like_below += head.rows[row].contents[column] == Typed && is_typed_below(head, row, column) ? 1 : 0;
  }
  const size_t naming = naming_cells(head, row);
  return naming > 0 && (naming >= like_below || (head.rows[row].contents[0] == Text && is_typed_below(head, row, 0)));
}

bool is_units_row(const FileHead& head, size_t row) {
  if (row >= head.rows.size() || head.rows[row].cells.size() != head.width || head.width == 1) return false;
  const HeadRow& units = head.rows[row];
  bool has_known = false;
  bool skips_text_column = false;
  for (size_t column = 0; column < head.width; ++column) {
    const std::string cell = to_lower(units.cells[column]);
    const bool is_typed = is_typed_below(head, row, column);
    skips_text_column |= !is_typed;
    if (cell.empty()) continue;
    if (!is_typed || units.contents[column] != Text || cell.size() > kMostUnitBytes) return false;
    has_known |= cell.starts_with('(') || cell.starts_with('[') || std::ranges::count(kUnits, cell) > 0;
  }
  return has_known || (skips_text_column && units.filled > 1);
}

bool is_one_column(const FileHead& head) {
  const auto& rows = head.rows;
  if (head.width == 1 || rows[0].cells.size() > 1) return false;
  const size_t header = title_rows(head);
  const bool has_title = header > 0 && rows[header].cells.size() > 1;
  if (has_title && (rows[header].follows_gap || naming_cells(head, header) > 0 || names_years(rows[header])))
    return false;

  const auto is_regular = [&](const HeadRow& row) { return row.cells.size() == head.width; };
  const auto is_number = [](const HeadRow& row) { return is_typed_value(without_padding(row.text)); };
  const auto is_prose = [&](const HeadRow& row) {
    return row.text.find(std::string{head.dialect.delimiter, ' '}) != std::string_view::npos;
  };
  const std::span below(rows.begin() + static_cast<ptrdiff_t>(std::max<size_t>(header, 1)), rows.end());
  return !std::ranges::all_of(below, is_regular) || std::ranges::all_of(below, is_number) ||
         std::ranges::all_of(below, is_prose) || (has_title && below.size() == 1);
}

}  // namespace dalang::duck
