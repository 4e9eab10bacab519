// The columns of a table of one or more sheets.
#pragma once

#include <deque>

#include "xlsx_layout.h"
#include "xlsx_values.h"

namespace dalang::duck {

/// One file's part of a table.
struct TableSheet {
  TableSheet(const fs::path& path, const SheetOptions& options, JobDatabase& job)
      : cells(path, options, job), layout(cells, options) {}
  TableSheet(const TableSheet&) = delete;
  TableSheet& operator=(const TableSheet&) = delete;

  static constexpr size_t kLeftOut = SIZE_MAX;

  SheetCells cells;
  SheetLayout layout;
  std::vector<size_t> fields;  ///< For each of the layout's columns, the table's, or kLeftOut.
};

/// The table's columns, as declared or as all cells say. It sets each sheet's `fields`. Throws QueryError and
/// DataError.
std::vector<SheetField> sheet_fields(std::deque<TableSheet>& sheets, const SheetOptions& options, JobDatabase& job);

}  // namespace dalang::duck
