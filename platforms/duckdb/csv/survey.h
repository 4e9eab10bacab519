// A first pass over a file, or over its start, that finds what its columns hold and which rows to leave out.
#pragma once

#include <stop_token>

#include "evidence.h"
#include "layout.h"

namespace dalang::duck {

struct CsvSurvey {
  CsvLayout layout;
  /// If not, the scan must watch for whatever the rest of the file would have changed.
  bool is_whole = false;
  int64_t rows = 0;
  int64_t bytes = 0;              ///< Of those rows.
  std::vector<int64_t> left_out;  ///< The offsets of totals and notes, ascending. None unless it is whole.
  bool keeps_labels = false;      ///< Whether a word such as `Total` is a value in this file.
  bool has_empty_first_cells = false;
};

struct SurveyedFile {
  CsvSurvey survey;
  std::vector<ColumnEvidence> columns;
};

/// Reads about `bytes` of text, or on to `patient_bytes` while a column has shown no value.
/// Throws SourceError and Cancelled.
SurveyedFile survey_file(const DataFile& file, const CsvOptions& options, int64_t bytes, int64_t patient_bytes,
                         const std::stop_token& stop);

}  // namespace dalang::duck
