#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "output/row_writer.h"

namespace dalang {
namespace {

/// Rows are held back a page at a time, to measure them. A later page may widen a column.
constexpr size_t kPageRows = 10'000;
constexpr size_t kPageBytes = size_t{4} << 20;
/// A longer value is printed whole, but other rows are not padded to it.
constexpr size_t kWidestColumn = 120;
constexpr size_t kGap = 2;

/// The cells that the text takes on a terminal. fmt knows which characters are wide, and tells by how it pads.
size_t display_width(std::string_view text) {
  const size_t padding = fmt::formatted_size("{:{}}", text, text.size()) - text.size();
  return text.size() - padding;
}

class TableWriter : public RowWriter {
 public:
  TableWriter(const std::vector<Field>& fields, Destination& destination) : destination_(destination) {
    for (const auto& field : fields) {
      header_.push_back(printable(field.name));
      columns_.push_back({std::min(display_width(header_.back()), kWidestColumn), field.type.is_number()});
    }
  }

  void add_row(const std::vector<Cell>& cells) override {
    auto& row = page_.emplace_back();
    for (size_t i = 0; i < cells.size(); ++i) {
      row.push_back(printable(cells[i].value_or("NULL")));
      columns_[i].width = std::max(columns_[i].width, std::min(display_width(row.back()), kWidestColumn));
      page_bytes_ += sizeof(std::string) + row.back().size();
    }
    ++rows_;
    if (page_.size() == kPageRows || page_bytes_ >= kPageBytes) print_page();
  }

  void finish() override {
    print_page();
    destination_.write(fmt::format("({} row{})\n", rows_, rows_ == 1 ? "" : "s"));
  }

 private:
  struct Layout {
    size_t width;
    bool right_aligned;
  };

  /// Whether the rows would wrap on the terminal, after which no value stands below its name.
  bool is_too_wide() const {
    size_t width = 0;
    for (const auto& column : columns_) width += column.width + kGap;
    const auto available = destination_.terminal_width();
    return available && columns_.size() > 1 && !page_.empty() && width - kGap > *available;
  }

  void print_page() {
    if (printed_ == 0) as_records_ = is_too_wide();
    if (printed_ == 0 && !as_records_) print_header();
    for (const auto& row : page_) {
      ++printed_;
      as_records_ ? print_record(row) : print_row(row);
    }
    page_.clear();
    page_bytes_ = 0;
  }

  void print_header() {
    print_row(header_);
    std::vector<std::string> rules;
    for (const auto& column : columns_) rules.emplace_back(column.width, '-');
    print_row(rules);
  }

  void print_record(const std::vector<std::string>& row) {
    size_t width = 0;
    for (const auto& name : header_) width = std::max(width, display_width(name));
    std::string text = fmt::format("-- row {} --\n", printed_);
    for (size_t i = 0; i < row.size(); ++i) text += fmt::format("{:{}}{}\n", header_[i], width + kGap, row[i]);
    destination_.write(text);
  }

  void print_row(const std::vector<std::string>& row) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const size_t padding = columns_[i].width - std::min(columns_[i].width, display_width(row[i]));
      if (columns_[i].right_aligned) line.append(padding, ' ');
      line += row[i];
      if (i + 1 < row.size()) line.append((columns_[i].right_aligned ? 0 : padding) + kGap, ' ');
    }
    destination_.write(line + '\n');
  }

  Destination& destination_;
  std::vector<std::string> header_;
  std::vector<Layout> columns_;
  std::vector<std::vector<std::string>> page_;
  size_t page_bytes_ = 0;
  size_t rows_ = 0;
  size_t printed_ = 0;
  bool as_records_ = false;
};

}  // namespace

std::unique_ptr<RowWriter> make_table_writer(const std::vector<Field>& fields, Destination& destination) {
  return std::make_unique<TableWriter>(fields, destination);
}

}  // namespace dalang
