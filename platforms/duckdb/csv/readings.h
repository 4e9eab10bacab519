// The type of a column, and how each file spells its values, as the evidence decides them.
#pragma once

#include "survey.h"

namespace dalang::duck {

/// What one column of one file may have. A spelling that the survey did not meet is not allowed here, so that the scan
/// notices it.
struct ColumnReading {
  std::string name;
  Type type = TypeId::Text;
  /// The type as the user spelled it, if it is not a guess. Then any value counts that it can hold exactly.
  std::string declared;
  bool is_strict = false;    ///< As under a typed header: only plain numbers and ISO dates.
  bool is_unseen = false;    ///< The sample had no value, so the type is no more than a stand-in.
  bool keeps_empty = false;  ///< An empty text is not NULL.

  char mark = '.';  ///< The decimal one. Zero if nothing tells which it is.
  bool allows_groups = false;
  bool allows_accounting = false;
  bool allows_rounding = false;  ///< Of numbers that are too precise, and of times that are too fine.
  bool allows_missing_marks = false;
  bool allows_short_years = false;
  std::string currency;
  std::optional<DateOrder> order;
};

/// One column of one of a table's files.
struct ColumnPlace {
  const SurveyedFile* file;
  size_t cell;

  const ColumnEvidence& evidence() const { return file->columns[cell]; }
};

/// The reading for each of the places. They start from `column`, which has the name and any declared type.
/// There is at least one place.
std::vector<ColumnReading> choose_readings(const ColumnReading& column, const std::vector<ColumnPlace>& places,
                                           const CsvOptions& options, std::vector<std::string>& remarks);

}  // namespace dalang::duck
