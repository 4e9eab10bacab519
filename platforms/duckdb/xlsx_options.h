// What the user has said about a sheet. docs/spreadsheets.md says what each option means.
#pragma once

#include "dalang/platform/workbook.h"
#include "files.h"
#include "reader_option.h"
#include "session.h"

namespace dalang::duck {

struct SheetOptions {
  std::optional<std::string> sheet;
  std::optional<CellRange> range;
  std::optional<int64_t> skip;
  bool says_first_row = false;  ///< Whether `range` or `skip` does.
  std::optional<int64_t> skip_footer;
  std::optional<bool> header;
  std::optional<bool> fills_merged_cells;

  std::vector<DeclaredColumn> columns;
  std::vector<DeclaredColumn> types;
  bool all_varchar = false;
  bool union_by_name = true;
  bool filename = false;

  bool trim = false;
  std::vector<std::string> nullstr;
  std::optional<char> decimal_separator;
  std::optional<std::string> thousands;
  std::string dateformat;
  std::string timestampformat;

  std::string rejects;
  std::optional<int64_t> max_rejects;  ///< Nothing if a row that does not fit is an error.
};

/// From the named arguments of read_xlsx(). Throws QueryError.
SheetOptions sheet_options(const Arguments& arguments);

}  // namespace dalang::duck
