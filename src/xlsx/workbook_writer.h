// Writes a workbook of one sheet.
#pragma once

#include <filesystem>
#include <functional>
#include <utility>

#include "dalang/platform/workbook.h"

namespace dalang::xlsx {

/// In UTF-16 units.
constexpr size_t kCellCharacters = 32'767;

bool is_sheet_name(std::string_view name);

struct ColumnLook {
  std::string name;
  std::string number_format = "General";  ///< For its cells that are not text.
  size_t characters = 0;                  ///< Of its longest value.
};

/// Makes the XML of a sheet's rows.
class RowsXml {
 public:
  explicit RowsXml(size_t columns);

  void start_row();
  void add_text(size_t column, std::string_view text);
  void add_heading(size_t column, std::string_view text);
  void add_number(size_t column, std::string_view number);
  void add_boolean(size_t column, bool value);
  void end_row() { xml_ += "</row>"; }
  /// What was made since the last call.
  std::string take() { return std::exchange(xml_, {}); }

 private:
  void start_cell(size_t column, size_t style);
  void add_string(size_t column, size_t style, std::string_view text);

  std::vector<std::string> letters_;
  int64_t rows_ = 0;
  std::string row_name_;
  std::string xml_;
};

struct SheetContents {
  std::string name;
  std::vector<ColumnLook> columns;
  bool has_header = true;
  int64_t rows = 0;  ///< Without the header.
  /// The rows come in blocks, so that they are never all in memory. Each block is asked for twice.
  size_t blocks = 0;
  std::function<void(size_t block, RowsXml& xml)> add_block;
};

/// The same contents give the same bytes. Throws SourceError, which calls the file `name`, and what `add_block` throws.
void write_workbook(const SheetContents& sheet, const std::filesystem::path& path, const std::string& name);

}  // namespace dalang::xlsx
