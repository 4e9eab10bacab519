#include "xlsx_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "dalang/text.h"
#include "xlsx_totals.h"

namespace dalang::duck {
namespace {

/// The header is looked for in this many rows.
constexpr size_t kTopRows = 30;

bool is_text(const SheetCell& cell) { return cell.kind == SheetCell::Kind::Text; }
bool is_all_text(const SheetRow& row) { return std::ranges::all_of(row.cells, is_text); }
std::string row_name(int64_t number) { return fmt::format("row {}", number); }

/// The merged cells that reach into each row, for rows that come from top to bottom.
class MergesByRow {
 public:
  explicit MergesByRow(const std::vector<MergedCells>& merges) : merges_(merges) {}

  const std::vector<const MergedCells*>& at(int64_t row) {
    for (; next_ < merges_.size() && merges_[next_].range.first_row <= row; ++next_) open_.push_back(&merges_[next_]);
    std::erase_if(open_, [&](const MergedCells* merge) { return merge->range.last_row < row; });
    return open_;
  }

 private:
  const std::vector<MergedCells>& merges_;
  size_t next_ = 0;
  std::vector<const MergedCells*> open_;
};

}  // namespace

SheetLayout::SheetLayout(const SheetCells& cells, const SheetOptions& options) : cells_(cells), options_(options) {
  find_start();
  find_repeated_headers();
  find_end();
  find_columns();
  name_columns();
}

void SheetLayout::find_start() {
  std::vector<SheetRow> top;
  cells_.for_each_row([&](const SheetRow& row) {
    top.push_back(row);
    return top.size() < kTopRows;
  });
  if (top.empty() || options_.header == false) return;

  const size_t titles = options_.says_first_row ? 0 : count_titles(top);
  const SheetRow& first = top[titles];
  if (!options_.header && !is_all_text(first)) {
    const auto is_word = [](const SheetCell& cell) { return is_text(cell) && !is_blank(cell); };
    if (titles > 0 || std::ranges::any_of(first.cells, is_word)) {
      cells_.refuse(row_name(first.number),
                    fmt::format("it may be the header or a row of values, since {} is no text. Give header = true or "
                                "header = false, or say where the table starts with skip or range.",
                                cell_name(std::ranges::find_if_not(first.cells, is_text)->column, first.number)));
    }
    return cells_.remark(row_name(first.number),
                         "it has no text, and is read as values. header = true makes it the header.");
  }
  if (titles > 0) {
    cells_.remark(
        titles == 1 ? row_name(top[0].number) : fmt::format("rows {} to {}", top[0].number, top[titles - 1].number),
        "left out as a title. The option skip says where the table starts.");
  }
  header_ = first;
  first_row_ = first.number + 1;
}

/// A title is a row of one cell, or a short one above an empty row.
size_t SheetLayout::count_titles(const std::vector<SheetRow>& top) const {
  size_t width = 0;
  for (const SheetRow& row : top) width = std::max(width, filled_cells(row));
  const auto follows_gap = [&](size_t i) { return top[i].number > top[i - 1].number + 1; };
  const auto refuse = [&](size_t upper, size_t lower) {
    const int64_t start = options_.range.value_or(CellRange()).first_row;
    cells_.refuse(row_name(top[upper].number),
                  fmt::format("the header may be this row or row {}. Give skip = {} or skip = {}, or a range.",
                              top[lower].number, top[upper].number - start, top[lower].number - start));
  };
  if (width == 1 && top.size() > 1 && follows_gap(1) && is_all_text(top[1])) refuse(0, 1);

  size_t wide = 0;
  while (filled_cells(top[wide]) < width && filled_cells(top[wide]) <= std::max<size_t>(2, width / 2)) ++wide;
  size_t first = wide;
  while (first > 0 && !follows_gap(first)) --first;
  while (first < wide && filled_cells(top[first]) == 1) ++first;
  if (first < wide && is_all_text(top[wide])) refuse(first, wide);

  // The lone wide row may be a note beside a list of one column.
  const auto is_narrow = [](const SheetRow& row) { return filled_cells(row) == 1; };
  const bool has_rows_below = first + 1 < top.size();
  if (first > 0 &&
      (has_rows_below ? std::all_of(top.begin() + first + 1, top.end(), is_narrow) : !follows_gap(first))) {
    refuse(0, first);
  }
  return first;
}

/// As in an export of a report that has pages.
void SheetLayout::find_repeated_headers() {
  if (!header_ || options_.says_first_row || filled_cells(*header_) < 2) return;
  const auto is_same = [](const SheetCell& a, const SheetCell& b) { return a.column == b.column && a.text == b.text; };
  for_each_row([&](const SheetRow& row) {
    if (std::ranges::equal(row.cells, header_->cells, is_same)) left_out_.insert(row.number);
  });
  if (left_out_.empty()) return;
  cells_.remark(row_name(*left_out_.begin()),
                "left out, like any row that repeats the header. With the option skip they are read.");
}

void SheetLayout::find_end() {
  if (options_.skip_footer) {
    std::deque<int64_t> last;
    for_each_row([&](const SheetRow& row) {
      last.push_back(row.number);
      if (std::cmp_greater(last.size(), *options_.skip_footer)) last.pop_front();
    });
    left_out_.insert(last.begin(), last.end());
  } else if (options_.range.value_or(CellRange()).last_row == kSheetRows) {
    TotalRows totals(cells_, header_ ? filled_cells(*header_) : 0);
    for_each_row([&](const SheetRow& row) { totals.add(row); });
    left_out_.merge(totals.finish());
  }
}

void SheetLayout::find_columns() {
  std::vector<bool> is_used(kSheetColumns);
  const auto note = [&](const SheetRow& row) {
    for (const SheetCell& cell : row.cells) is_used[cell.column] = is_used[cell.column] || !is_blank(cell);
  };
  if (header_) note(*header_);
  for_each_row(note);
  for (size_t column = 0; column < kSheetColumns; ++column) {
    if (is_used[column]) columns_.push_back(column);
  }
  if (header_) return;

  // Without a header a column is known by its place, which an empty neighbour must not change.
  const CellRange range = options_.range.value_or(CellRange());
  const bool has_end = range.last_column < kSheetColumns - 1;
  if (columns_.empty() && !has_end) return;
  const size_t first = options_.range ? range.first_column : columns_.front();
  const size_t last = has_end ? range.last_column : columns_.back();
  columns_.clear();
  for (size_t column = first; column <= last; ++column) columns_.push_back(column);
}

void SheetLayout::name_columns() {
  SheetRecord headings(columns_.size());
  if (header_) fill_record(*header_, MergesByRow(cells_.merges()).at(header_->number), headings);
  std::set<std::string> taken;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const bool has_heading = headings[i] != nullptr && !is_blank(*headings[i]);
    names_.push_back(has_heading ? std::string(trim(headings[i]->text)) : column_letters(columns_[i]));
    // SQL has no name with a zero byte.
    std::erase(names_.back(), '\0');
    taken.insert(to_lower(names_.back()));
  }
  std::set<std::string> seen;
  for (std::string& name : names_) {
    if (seen.insert(to_lower(name)).second) continue;
    const std::string repeated = name;
    for (int suffix = 1; !taken.insert(to_lower(name)).second; ++suffix) name = fmt::format("{}_{}", repeated, suffix);
  }
}

void SheetLayout::for_each_row(const std::function<void(SheetRow&)>& visit) const {
  cells_.for_each_row([&](SheetRow& row) {
    if (row.number >= first_row_ && !left_out_.contains(row.number)) visit(row);
    return true;
  });
}

void SheetLayout::for_each_record(const std::function<void(int64_t, const SheetRecord&)>& visit) const {
  MergesByRow merges(cells_.merges());
  SheetRecord record;
  for_each_row([&](const SheetRow& row) {
    record.assign(columns_.size(), nullptr);
    fill_record(row, merges.at(row.number), record);
    visit(row.number, record);
  });
}

void SheetLayout::fill_record(const SheetRow& row, const std::vector<const MergedCells*>& merges,
                              SheetRecord& record) const {
  size_t index = 0;
  for (const SheetCell& cell : row.cells) {
    while (index < columns_.size() && columns_[index] < cell.column) ++index;
    if (index < columns_.size() && columns_[index] == cell.column) record[index] = &cell;
  }
  for (const MergedCells* merge : merges) {
    const CellRange& range = merge->range;
    index = std::ranges::lower_bound(columns_, range.first_column) - columns_.begin();
    for (; index < columns_.size() && columns_[index] <= range.last_column; ++index) {
      if (row.number == range.first_row && columns_[index] == range.first_column) continue;
      // A region that spans rows holds for each, and an amount that does must count once.
      if (!options_.fills_merged_cells) {
        cells_.refuse(fmt::format("cells {}:{}", cell_name(range.first_column, range.first_row),
                                  cell_name(range.last_column, range.last_row)),
                      "they are merged. Give merged_cells = 'fill' to repeat their value in each, or merged_cells = "
                      "'first' to have it only in the first.");
      }
      record[index] = *options_.fills_merged_cells ? &merge->first : nullptr;
    }
  }
}

}  // namespace dalang::duck
