// The cells of one sheet, parsed once and then held, since finding a table in them takes several passes.
#pragma once

#include "dalang/platform/storage.h"
#include "dalang/platform/workbook.h"
#include "xlsx_options.h"

namespace dalang::duck {

/// Whether it is text that shows nothing.
bool is_blank(const SheetCell& cell);
/// The cells that are not blank.
size_t filled_cells(const SheetRow& row);

struct MergedCells {
  CellRange range;
  SheetCell first;  ///< The one at the top left, whose value they show.
};

class SheetCells {
 public:
  /// Throws SourceError, and QueryError if the workbook has no such sheet.
  SheetCells(const fs::path& path, const SheetOptions& options, JobDatabase& job);

  /// The rows that `range` and `skip` leave, but for those that show nothing. It ends when `visit` returns false.
  void for_each_row(const std::function<bool(SheetRow&)>& visit) const;
  /// Those that have a value, from top to bottom.
  const std::vector<MergedCells>& merges() const { return merges_; }

  const fs::path& path() const { return path_; }
  const std::string& sheet() const { return sheet_; }
  /// These name the file and the sheet, and then `place`, such as "cell B3".
  std::string located(const std::string& place, const std::string& sentence) const;
  [[noreturn]] void refuse(const std::string& place, const std::string& cause) const;
  void remark(const std::string& place, const std::string& sentence) const;

 private:
  size_t choose_sheet(Workbook& workbook, const std::optional<std::string>& wanted) const;
  void load(SheetReader& reader);
  void for_each_held_row(const std::function<bool(SheetRow&)>& visit) const;

  fs::path path_;
  std::string sheet_;
  CellRange range_;
  JobDatabase& job_;
  HeldRows cells_;
  std::vector<MergedCells> merges_;
};

}  // namespace dalang::duck
