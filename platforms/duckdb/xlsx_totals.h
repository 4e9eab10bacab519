// The rows of a sheet that add up others, and would count twice if they were read.
#pragma once

#include <set>

#include "xlsx_cells.h"

namespace dalang::duck {

class TotalRows {
 public:
  /// `headings` is the number of cells in the header.
  TotalRows(const SheetCells& cells, size_t headings) : cells_(cells), width_(headings) {}

  /// Takes the rows below the header, in order.
  void add(const SheetRow& row);
  /// The totals, and the notes below the last. Throws DataError if the last rows may or may not be such.
  std::set<int64_t> finish();

 private:
  struct Sums {
    int64_t rows = 0;
    std::vector<double> columns;

    void add(const SheetRow& row);
    bool are_in(const SheetRow& row, bool in_all_numbers) const;
  };

  bool is_total(const SheetRow& row, bool has_label) const;

  const SheetCells& cells_;
  size_t width_;
  Sums all_;
  Sums section_;  ///< Since the last total.
  size_t first_column_ = kSheetColumns;
  int64_t previous_row_ = 0;
  std::set<int64_t> totals_;
  /// What has come since the last row that is plainly data.
  bool ends_in_total_ = false;
  std::optional<int64_t> doubtful_;
  std::vector<int64_t> notes_;
  size_t last_rows_ = 0;
  std::string sign_of_total_;  ///< What the latest row has of a total, if it is taken for none.
};

}  // namespace dalang::duck
