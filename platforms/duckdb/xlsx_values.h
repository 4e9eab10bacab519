// From cells to the values of typed columns.
#pragma once

#include <array>

#include "xlsx_options.h"

namespace dalang::duck {

/// Finds a column's type from all its cells.
class CellTally {
 public:
  void add(const SheetCell& cell, const SheetOptions& options);
  /// That of most cells. Text that spells a number or a date does not make the column text, nor anything else.
  Type type() const;

 private:
  enum Family : uint8_t { Numbers, Booleans, Dates, Times, Words };

  std::array<int64_t, Words + 1> counts_{};
  bool has_fractions_ = false;
  bool has_times_of_day_ = false;
  bool has_durations_ = false;
};

struct SheetField {
  std::string name;
  Type type = TypeId::Text;
  bool is_declared = false;
};

bool can_read_cells_as(const Type& type);

struct CellValue {
  std::optional<std::string> text;  ///< DuckDB casts it to the column's type without loss. Nothing is NULL.
  /// If the cell does not fit: why, and which options would settle it.
  std::string cause;
  std::string advice;
};

CellValue cell_value(const SheetCell& cell, const SheetField& field, const SheetOptions& options);

}  // namespace dalang::duck
