// Where the table is in a sheet.
#pragma once

#include <set>

#include "xlsx_cells.h"

namespace dalang::duck {

/// One for each of a layout's columns, and null where the sheet has no value.
using SheetRecord = std::vector<const SheetCell*>;

/// It throws DataError where the sheet can be read in more than one way.
class SheetLayout {
 public:
  SheetLayout(const SheetCells& cells, const SheetOptions& options);

  bool has_header() const { return header_.has_value(); }
  /// The sheet's columns that the table has.
  const std::vector<size_t>& columns() const { return columns_; }
  /// No two are alike. A column without a heading is named by its letters.
  const std::vector<std::string>& names() const { return names_; }

  void for_each_record(const std::function<void(int64_t row, const SheetRecord&)>& visit) const;

 private:
  void find_start();
  size_t count_titles(const std::vector<SheetRow>& top) const;
  void find_repeated_headers();
  void find_end();
  void find_columns();
  void name_columns();
  void for_each_row(const std::function<void(SheetRow&)>& visit) const;
  void fill_record(const SheetRow& row, const std::vector<const MergedCells*>& merges, SheetRecord& record) const;

  const SheetCells& cells_;
  const SheetOptions& options_;
  std::optional<SheetRow> header_;
  int64_t first_row_ = 0;
  std::set<int64_t> left_out_;
  std::vector<size_t> columns_;
  std::vector<std::string> names_;
};

}  // namespace dalang::duck
