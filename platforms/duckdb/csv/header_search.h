// Which of a file's first rows are a title, the header and units.
#pragma once

#include "head.h"

namespace dalang::duck {

/// How many rows are above the table.
size_t title_rows(const FileHead& head);

/// Whether the table's first row names its columns, as it does unless it looks like the rows below it.
bool is_header_row(const FileHead& head, size_t row);

/// Whether the row has only units, such as `kg`, above columns of numbers.
bool is_units_row(const FileHead& head, size_t row);

/// Whether a first row of one cell is best taken for the name of the only column, and the delimiters below it for text.
bool is_one_column(const FileHead& head);

}  // namespace dalang::duck
