#include "xlsx_totals.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "csv/total_labels.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

using Kind = SheetCell::Kind;

std::optional<double> number_in(const SheetCell& cell) {
  if (cell.kind != Kind::Integer && cell.kind != Kind::Number && cell.kind != Kind::Text) return std::nullopt;
  double number = 0;
  const char* end = cell.text.data() + cell.text.size();
  const auto result = std::from_chars(cell.text.data(), end, number);
  return result.ec == std::errc() && result.ptr == end && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

bool is_word(const SheetCell& cell) { return cell.kind == Kind::Text && !is_blank(cell); }

bool is_label(const SheetCell& cell) { return cell.kind == Kind::Text && is_total_label(trim(cell.text)); }

bool has_digit(const SheetCell& cell) { return cell.text.find_first_of("0123456789") != std::string::npos; }

}  // namespace

void TotalRows::Sums::add(const SheetRow& row) {
  ++rows;
  columns.resize(std::max(columns.size(), row.cells.back().column + 1));
  for (const SheetCell& cell : row.cells) columns[cell.column] += number_in(cell).value_or(0);
}

bool TotalRows::Sums::are_in(const SheetRow& row, bool in_all_numbers) const {
  constexpr double kRoundingError = 1e-9;
  bool in_one = false;
  for (const SheetCell& cell : row.cells) {
    const auto number = number_in(cell);
    if (!number) continue;
    const double sum = cell.column < columns.size() ? columns[cell.column] : 0;
    const bool is_equal = std::abs(sum - *number) <= kRoundingError * std::max(1.0, std::abs(sum));
    if (in_all_numbers && !is_equal) return false;
    in_one = in_one || (is_equal && (in_all_numbers || *number != 0));
  }
  return in_one;
}

/// A label alone proves nothing, since a company may be called Total.
bool TotalRows::is_total(const SheetRow& row, bool has_label) const {
  if (std::ranges::any_of(row.cells, &SheetCell::sums_column)) return true;
  // Beside its sums, a total may have a mean. After a single row, one equal number is chance.
  return has_label &&
         (all_.are_in(row, all_.rows < 2) || (section_.rows > 0 && section_.are_in(row, section_.rows < 2)));
}

void TotalRows::add(const SheetRow& row) {
  const auto first = std::ranges::find_if_not(row.cells, is_blank);
  const bool starts_with_text = first->kind == Kind::Text;
  const bool has_label = is_label(*first);
  const bool follows_gap = previous_row_ > 0 && row.number > previous_row_ + 1;
  previous_row_ = row.number;
  ++last_rows_;

  // `Total East` is more likely than `Total` to be a name, so it takes more rows to prove it.
  const bool has_mention = starts_with_text && all_.rows > 1 && mentions_total(first->text);
  const bool has_later_label = all_.rows >= kConvincingRows && std::ranges::any_of(row.cells, is_label);
  const bool is_summary = ends_in_total_ && starts_with_text && is_summary_label(trim(first->text)) &&
                          std::none_of(first + 1, row.cells.end(), is_word);
  sign_of_total_.clear();
  if (is_summary || is_total(row, has_label || has_mention) || (has_later_label && all_.are_in(row, false))) {
    totals_.insert(row.number);
    section_ = {};
    ends_in_total_ = true;
    notes_.clear();
    return;
  }
  const bool is_apart = follows_gap || ends_in_total_ || doubtful_ || !notes_.empty();
  const bool lacks_label = first->column > first_column_ && !starts_with_text && all_.rows > 2;
  if (is_apart && starts_with_text && width_ > 1 && filled_cells(row) == 1) {
    notes_.push_back(row.number);
  } else {
    const bool may_be_total =
        has_label ? std::any_of(first + 1, row.cells.end(), has_digit) : lacks_label && all_.are_in(row, true);
    doubtful_ = may_be_total ? std::optional(row.number) : std::nullopt;
    if (has_mention && std::any_of(first + 1, row.cells.end(), has_digit)) sign_of_total_ = "label of a total";
    if (starts_with_text && all_.rows >= kConvincingRows && all_.are_in(row, false)) {
      sign_of_total_ = "sum of the rows above it";
    }
    last_rows_ = may_be_total ? 1 : 0;
    ends_in_total_ = false;
    notes_.clear();
  }
  all_.add(row);
  section_.add(row);
  first_column_ = std::min(first_column_, first->column);
  width_ = std::max(width_, filled_cells(row));
}

std::set<int64_t> TotalRows::finish() {
  if (doubtful_ || (!notes_.empty() && !ends_in_total_)) {
    cells_.refuse(
        fmt::format("row {}", doubtful_ ? *doubtful_ : notes_[0]),
        fmt::format("it may be {} or a row of values. Give skip_footer = {} to leave it out, or skip_footer = 0.",
                    doubtful_ ? "a total" : "a note", last_rows_));
  }
  const auto report = [&](const auto& rows, std::string_view what) {
    constexpr size_t kMostShown = 8;
    std::vector<std::string> numbers;
    for (const int64_t row : rows) {
      if (numbers.size() <= kMostShown) numbers.push_back(numbers.size() < kMostShown ? std::to_string(row) : "...");
    }
    if (numbers.empty()) return;
    cells_.remark((numbers.size() == 1 ? "row " : "rows ") + join(numbers, ", "),
                  fmt::format("left out as {}. skip_footer = 0 reads all rows.", what));
  };
  report(totals_, "a total");
  report(notes_, "a note below the total");
  if (!sign_of_total_.empty()) {
    cells_.remark(fmt::format("row {}", previous_row_),
                  fmt::format("kept, though it has the {}. If it is a total, give skip_footer = 1.", sign_of_total_));
  } else if (!totals_.empty() && !ends_in_total_ && section_.rows <= kMostTrailingRows) {
    cells_.remark(fmt::format("row {}", *totals_.rbegin()),
                  fmt::format("what is below this total is kept. If that is no data either, give skip_footer = {}.",
                              section_.rows + 1));
  }
  totals_.insert(notes_.begin(), notes_.end());
  return std::move(totals_);
}

}  // namespace dalang::duck
