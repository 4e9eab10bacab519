// Rows that are no part of the table: totals, subtotals, and notes below it.
#pragma once

#include "evidence.h"
#include "layout.h"

namespace dalang::duck {

/// A row that is kept out of the evidence until the rest of the file tells what it is.
struct SuspectRow {
  using Sums = std::vector<std::array<double, kDecimalMarks.size()>>;

  int64_t offset = 0;
  int64_t line = 0;
  std::string text;
  std::vector<std::string> cells;  ///< Without padding. NULL is empty.
  bool is_ragged = false;
  bool follows_gap = false;
  int64_t rows_above = 0;  ///< Those that are not suspect.
  Sums sums_above;         ///< Of those rows, by column.
};

struct SuspectVerdicts {
  std::vector<bool> is_left_out;  ///< By suspect.
  std::vector<std::string> remarks;
  bool keeps_labels = false;  ///< Whether a word such as `Total` is a value in this file.
};

/// `columns` and `rows` tell of all other rows. Unless the file was read to its end, no suspect is its last row.
/// Throws SourceError for a row that may be a total as well as not.
SuspectVerdicts judge_suspects(const std::vector<SuspectRow>& suspects, const std::vector<ColumnEvidence>& columns,
                               int64_t rows, bool is_whole, const CsvLayout& layout, const CsvOptions& options);

}  // namespace dalang::duck
