// A cell has no type for dates and times. They are numbers of days, which only their format gives away.
#pragma once

#include "dalang/platform/workbook.h"

namespace dalang::xlsx {

/// What a number format says about the values that have it.
struct NumberShape {
  enum class Kind : uint8_t { Plain, WithPlaces, Date, Timestamp, Time, Duration };
  Kind kind = Kind::Plain;
  size_t padded_digits = 0;  ///< 5 for `00000`.
};

NumberShape shape_of_format(std::string_view code);
/// For the formats that a workbook uses without spelling them out.
NumberShape shape_of_builtin(int id);

/// Sets the kind and the text of a cell that holds this number. False if it is none.
bool read_number_cell(std::string_view number, const NumberShape& shape, bool counts_from_1904, SheetCell& cell);
/// The same for the ISO 8601 text of the strict form.
void read_date_cell(std::string_view text, const NumberShape& shape, SheetCell& cell);

/// The number for a date, a time or both, as SQL spells them. Nothing outside 1900-03-01 to 9999-12-31: programs
/// disagree about the days before.
std::optional<double> serial_of(std::string_view moment);

}  // namespace dalang::xlsx
