#include <algorithm>
#include <charconv>

#include "dalang/platform/workbook.h"

namespace dalang {
namespace {

constexpr size_t kLetters = 26;

/// Sets the parts that `text` has, of a name such as `$B$3`.
bool parse_corner(std::string_view text, size_t& column, int64_t& row) {
  if (text.starts_with('$')) text.remove_prefix(1);
  if (text.empty()) return false;
  size_t number = 0;
  for (; !text.empty() && (text[0] | ' ') >= 'a' && (text[0] | ' ') <= 'z'; text.remove_prefix(1)) {
    number = number * kLetters + (text[0] | ' ') - 'a' + 1;
    if (number > kSheetColumns) return false;
    column = number - 1;
  }
  if (text.empty()) return true;
  if (text.starts_with('$')) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), row);
  return error == std::errc() && end == text.data() + text.size() && row >= 1 && row <= kSheetRows;
}

}  // namespace

std::string column_letters(size_t column) {
  std::string letters;
  for (size_t left = column + 1; left > 0; left = (left - 1) / kLetters) {
    letters += static_cast<char>('A' + (left - 1) % kLetters);
  }
  std::ranges::reverse(letters);
  return letters;
}

std::string cell_name(size_t column, int64_t row) { return column_letters(column) + std::to_string(row); }

std::optional<CellRange> parse_cell_range(std::string_view text) {
  CellRange range;
  const size_t colon = text.find(':');
  if (!parse_corner(text.substr(0, colon), range.first_column, range.first_row)) return std::nullopt;
  if (colon != std::string_view::npos && !parse_corner(text.substr(colon + 1), range.last_column, range.last_row)) {
    return std::nullopt;
  }
  if (range.first_row > range.last_row || range.first_column > range.last_column) return std::nullopt;
  return range;
}

}  // namespace dalang
