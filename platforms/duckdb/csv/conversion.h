// Cells as values of their column's type. No value is rounded or cut to fit.
#pragma once

#include "dalang/platform/scanner.h"
#include "readings.h"
#include "rows.h"

namespace dalang::duck {

/// Whether cells can be read as this type. Any other is read as text, and cast.
bool is_scanned_type(const Type& type);

/// A cell that its column cannot take.
struct CellMisfit {
  std::string cause;
  std::string advice;
  bool is_ambiguous = false;  ///< It is a good value, but which one is unknown.
  bool is_spelling = false;   ///< It would fit in a file that spells values in another way.
};

class CellConverter {
 public:
  CellConverter(const ColumnReading& reading, const RowJudge& judge, const CsvOptions& options)
      : reading_(reading), judge_(judge), options_(options) {}

  /// A cell without data is NULL. Adds the rows of cells that do not fit to `misfits`.
  void convert(std::span<const CsvCell> cells, ScannedColumn& column, std::vector<uint32_t>& misfits);
  /// The first row whose text lost its padding.
  std::optional<uint32_t> first_trimmed() const { return first_trimmed_; }

  CellMisfit explain(const CsvCell& cell) const;

 private:
  template <class T, class Quick, class Careful>
  void convert_all(std::span<const CsvCell> cells, std::vector<T>& values, ScannedColumn& column,
                   std::vector<uint32_t>& misfits, const Quick& quick, const Careful& careful) const;
  void convert_texts(std::span<const CsvCell> cells, ScannedColumn& column, std::vector<uint32_t>& misfits);
  template <class T>
  void convert_exact(std::span<const CsvCell> cells, std::vector<T>& values, ScannedColumn& column,
                     std::vector<uint32_t>& misfits) const;

  const ColumnReading& reading_;
  const RowJudge& judge_;
  const CsvOptions& options_;
  std::optional<uint32_t> first_trimmed_;
};

}  // namespace dalang::duck
