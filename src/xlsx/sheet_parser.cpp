#include "xlsx/sheet_parser.h"

#include <fmt/format.h>

#include <charconv>
#include <deque>
#include <utility>

#include "dalang/text.h"
#include "xlsx/cell_text.h"

namespace dalang::xlsx {
namespace {

using Kind = SheetCell::Kind;

std::optional<size_t> index_in(std::string_view text) {
  size_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(index) : std::nullopt;
}

/// `SUM(B2:B9)` or `SUBTOTAL(9,B2:B9)` in column B, or the total of a table's column, `SUBTOTAL(109,Sales[net])`.
bool sums_own_column(std::string_view formula, size_t column) {
  if (!formula.ends_with(')') || (!formula.starts_with("SUM(") && !formula.starts_with("SUBTOTAL("))) return false;
  formula.remove_suffix(1);
  const bool is_sum = formula.starts_with("SUM(");
  const std::string_view cells = formula.substr(formula.find(is_sum ? '(' : ',') + 1);
  if (!is_sum && cells.ends_with(']')) return cells.find("#This Row") == std::string_view::npos;
  const auto range = parse_cell_range(cells);
  return range && range->first_column == column && range->last_column == column;
}

class SheetParser : public SheetReader, XmlHandler {
 public:
  SheetParser(const Package& package, const std::string& part, const SharedParts& shared)
      : package_(package), part_(part), shared_(shared), parser_(package, part, *this) {}

  std::optional<SheetRow> next() override {
    while (rows_.empty()) {
      if (!parser_.advance()) return std::nullopt;
    }
    SheetRow row = std::move(rows_.front());
    rows_.pop_front();
    return row;
  }
  const std::vector<CellRange>& merges() const override { return merges_; }

 private:
  void open(std::string_view name, const XmlAttributes& attributes) override {
    if (in_cell_) {
      if (name == "v") collected_ = &value_;
      if (name == "f") collected_ = &formula_.emplace();
      has_value_ = has_value_ || name == "v" || name == "is";
      inline_.open(name);
    } else if (name == "sheetData") {
      in_rows_ = true;
    } else if (in_rows_ && name == "c") {
      open_cell(attributes);
    } else if (in_rows_ && name == "row") {
      open_row(attributes["r"]);
    } else if (name == "mergeCell" && attributes["ref"].find(':') != std::string_view::npos) {
      const auto range = parse_cell_range(attributes["ref"]);
      if (!range) fail("merged cells have no valid place");
      merges_.push_back(*range);
    }
  }

  void close(std::string_view name) override {
    collected_ = nullptr;
    if (in_cell_) {
      name == "c" ? close_cell() : inline_.close(name);
    } else if (name == "row" && !row_.cells.empty()) {
      rows_.push_back({row_.number, std::exchange(row_.cells, {})});
      row_.cells.reserve(rows_.back().cells.size());
    } else if (name == "sheetData") {
      in_rows_ = false;
    }
  }

  void text(std::string_view piece) override {
    if (collected_ != nullptr) *collected_ += piece;
    inline_.text(piece);
  }

  /// A row or a cell that does not say where it is follows the one before.
  void open_row(std::string_view number) {
    const size_t next = number.empty() ? row_.number + 1 : index_in(number).value_or(0);
    if (std::cmp_less_equal(next, row_.number) || std::cmp_greater(next, kSheetRows)) fail("rows are out of order");
    row_.number = static_cast<int64_t>(next);
    next_column_ = 0;
  }

  void open_cell(const XmlAttributes& attributes) {
    column_ = next_column_;
    if (const std::string_view name = attributes["r"]; !name.empty()) {
      const auto place = parse_cell_range(name);
      if (!place || place->first_row != row_.number) fail("a cell is not in its row");
      column_ = place->first_column;
    }
    if (column_ < next_column_ || column_ >= kSheetColumns) fail("cells are out of order");
    next_column_ = column_ + 1;
    type_ = attributes["t"];
    style_ = index_in(attributes["s"]).value_or(0);
    value_.clear();
    formula_.reset();
    has_value_ = false;
    in_cell_ = true;
  }

  void close_cell() {
    in_cell_ = false;
    SheetCell cell{.column = column_, .text = inline_.take()};
    cell.sums_column = formula_ && sums_own_column(*formula_, column_);
    const std::string_view value = trim(value_);
    const bool is_text = type_ == "str" || type_ == "inlineStr";
    const bool is_empty = is_text ? !has_value_ : value.empty();
    // Some writers put 0 where they have no result.
    if (formula_ && (is_empty || (shared_.wants_computing && value == "0"))) {
      cell.kind = Kind::Uncomputed;
      cell.text = "=" + *formula_;
    } else if (is_empty) {
      return;
    } else if (!is_text) {
      read_value(value, cell);
    } else if (cell.text.empty()) {
      cell.text = unescaped(value_);
    }
    // That is how a formula leaves its cell empty.
    if (formula_ && cell.text.empty()) return;
    row_.cells.push_back(std::move(cell));
  }

  void read_value(std::string_view value, SheetCell& cell) const {
    // Without its style, a date would pass for a number.
    if (style_ > 0 && style_ >= shared_.styles.size()) fail("a cell's style is missing");
    const NumberShape shape = shared_.styles.empty() ? NumberShape() : shared_.styles[style_];
    if (type_.empty() || type_ == "n") {
      if (!read_number_cell(value, shape, shared_.counts_from_1904, cell)) fail("a number is not valid");
    } else if (type_ == "s") {
      const size_t index = index_in(value).value_or(SIZE_MAX);
      if (index >= shared_.strings.size()) fail("a cell's text is missing");
      cell.text = shared_.strings[index];
    } else if (type_ == "b") {
      cell.kind = Kind::Boolean;
      cell.text = value == "0" || equals_ignoring_case(value, "false") ? "false" : "true";
    } else if (type_ == "e") {
      cell.kind = Kind::Error;
      cell.text = value;
    } else if (type_ == "d") {
      read_date_cell(value, shape, cell);
    } else {
      fail("a cell's type is unknown");
    }
  }

  [[noreturn]] void fail(std::string_view what) const {
    package_.fail_as_damaged(fmt::format("{}, near {}: {}", part_, cell_name(column_, row_.number), what));
  }

  const Package& package_;
  std::string part_;
  const SharedParts& shared_;
  PartParser parser_;
  std::deque<SheetRow> rows_;
  std::vector<CellRange> merges_;

  bool in_rows_ = false;
  SheetRow row_;
  size_t next_column_ = 0;

  bool in_cell_ = false;
  size_t column_ = 0;
  std::string type_;
  size_t style_ = 0;
  bool has_value_ = false;
  std::string value_;
  std::optional<std::string> formula_;
  StringParts inline_;
  std::string* collected_ = nullptr;
};

}  // namespace

void StringParts::open(std::string_view name) {
  if (name == "rPh") in_guide_ = true;
  in_text_ = name == "t" && !in_guide_;
}

void StringParts::close(std::string_view name) {
  if (name == "rPh") in_guide_ = false;
  if (std::exchange(in_text_, false)) text_ += unescaped(std::exchange(run_, {}));
}

void StringParts::text(std::string_view piece) {
  if (in_text_) run_ += piece;
}

std::string StringParts::take() { return std::exchange(text_, {}); }

std::unique_ptr<SheetReader> read_sheet(const Package& package, const std::string& part, const SharedParts& shared) {
  return std::make_unique<SheetParser>(package, part, shared);
}

}  // namespace dalang::xlsx
