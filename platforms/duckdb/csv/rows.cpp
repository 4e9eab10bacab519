#include "rows.h"

#include <fmt/format.h>

#include "cells.h"
#include "dalang/text.h"
#include "total_labels.h"

namespace dalang::duck {
namespace {

bool is_void(const CsvCell& cell) { return without_padding(cell.text()).empty(); }

void cut_comment(CsvRecord& record, char comment) {
  for (size_t i = 0; i < record.cells.size(); ++i) {
    CsvCell& cell = record.cells[i];
    const size_t start = cell.is_quoted ? std::string_view::npos : cell.text().find(comment);
    if (start == std::string_view::npos) continue;
    cell.size = static_cast<uint32_t>(start);
    record.cells = record.cells.first(i + 1);
  }
}

}  // namespace

std::pair<std::string_view, size_t> first_value(std::span<const CsvCell> cells) {
  const auto cell = std::ranges::find_if_not(cells, is_void);
  return {cell != cells.end() ? without_padding(cell->text()) : "", cell - cells.begin()};
}

bool has_total_label(std::span<const CsvCell> cells) {
  return std::ranges::any_of(cells, [](const CsvCell& cell) { return is_total_label(without_padding(cell.text())); });
}

RowJudge::RowJudge(const CsvLayout& layout, const CsvOptions& options)
    : layout_(layout),
      options_(options),
      plain_width_(layout.padded_width == layout.width && options.comment.value_or(0) == 0 ? layout.width : 0) {
  std::string telling = " \t\xC2\xEF" + total_label_initials() + layout.comment;
  if (!layout.header.empty()) telling += layout.header[0].substr(0, 1);
  for (const char c : telling) is_telling_[static_cast<unsigned char>(c)] = true;
}

RowKind RowJudge::kind(CsvRecord& record) const {
  const size_t width = layout_.width;
  const bool is_marked = layout_.comment != '\0' && record.text.starts_with(layout_.comment);
  // A quote in a comment must not take rows along, and a guessed mark must not hide one.
  if (is_marked && count_lines(record.text) > 0) return RowKind::BadQuotes;
  if (is_marked && (options_.comment || record.cells.size() != layout_.padded_width)) return RowKind::Comment;
  if (record.fault != CsvRecord::Fault::None) return RowKind::BadQuotes;
  if (options_.comment.value_or(0) != 0) cut_comment(record, layout_.comment);

  const size_t count = record.cells.size();
  if (std::ranges::all_of(record.cells, is_void)) {
    // `""` is a value, unless all cells are quoted as a matter of course.
    const auto quoted = static_cast<size_t>(std::ranges::count_if(record.cells, &CsvCell::is_quoted));
    if (count == 1 && quoted == 0) return RowKind::Blank;
    const bool is_kept = !options_.skip_empty_rows.value_or(!layout_.typed) || (quoted > 0 && quoted < width);
    if (count > 1 && (!is_kept || (count != width && count != layout_.padded_width))) return RowKind::Delimiters;
  }
  if (count < width) return options_.null_padding ? RowKind::Values : RowKind::Ragged;
  if (count > width && (count != layout_.padded_width || !std::ranges::all_of(record.cells.subspan(width), is_void))) {
    return RowKind::Ragged;
  }
  return repeats_header(record) ? RowKind::Header : RowKind::Values;
}

bool RowJudge::repeats_header(const CsvRecord& record) const {
  const auto is_name = [](const std::string& name, const CsvCell& cell) {
    // Each of several files that were joined has its byte-order mark, after which a quote opens no value.
    constexpr std::string_view kMark = "\uFEFF";
    const std::string_view text = without_padding(cell.text());
    if (!text.starts_with(kMark)) return text == name;
    return text.substr(kMark.size()) == name || text.substr(kMark.size()) == quote_name(name);
  };
  return layout_.header.size() > 1 && !layout_.typed && !options_.skip &&
         std::ranges::equal(layout_.header, record.cells.first(layout_.width), is_name);
}

std::pair<std::string, std::string> RowJudge::fault(const CsvRecord& record) const {
  const std::string no_quote = options_.advice("quote", {options_.source.empty() ? "''" : "none"});
  if (record.fault == CsvRecord::Fault::TextAfterQuote) {
    return {"text follows the quote that ends a value", fmt::format("Double each quote inside a value, or set {} or {}",
                                                                    options_.advice("escape", {"'\\'"}), no_quote)};
  }
  if (record.fault == CsvRecord::Fault::OpenQuote ||
      (layout_.comment != '\0' && record.text.starts_with(layout_.comment))) {
    return {"a quote is not closed", "Close it, or set " + no_quote};
  }
  const size_t count = record.cells.size();
  const std::string cause =
      fmt::format("the {} has {} columns, but {} parts this row into {}", layout_.header.empty() ? "table" : "header",
                  layout_.width, shown_text({&layout_.dialect.delimiter, 1}), count);
  if (count > layout_.width) return {cause, "Put quotes around a value that has this character"};
  return {cause, fmt::format("Set {} to fill such rows with NULLs, or {} if it is below the table",
                             options_.advice("null_padding", {"true"}), options_.advice("skip_footer", {"N"}))};
}

std::optional<std::string_view> RowJudge::value(const CsvCell& cell) const {
  const bool trims = options_.trim && !cell.is_quoted && !layout_.typed;
  const std::string_view text = trims ? without_padding(cell.text()) : cell.text();
  if (cell.is_quoted && !options_.allow_quoted_nulls) return text;
  const bool is_null = options_.nullstr ? std::ranges::count(*options_.nullstr, text) > 0 : text.empty();
  return is_null ? std::nullopt : std::optional(text);
}

}  // namespace dalang::duck
