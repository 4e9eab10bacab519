// Rows on their way into the server. They travel as INSERT statements, since LOAD DATA LOCAL is never allowed.
#pragma once

#include "connection.h"
#include "dalang/error.h"

namespace dalang::mysql {

/// Thrown for a value that the server has no form of.
struct UnsendableValue : DataError {
  UnsendableValue(size_t column, Value value, const Type& type);
  size_t column;
  Value value;
};

/// `target` is a table with a list of columns, one for each of `types`. Gives the number of rows.
int64_t insert_rows(Connection& connection, const Source& source, const std::string& target,
                    const std::vector<Type>& types, BatchReader& rows, const std::stop_token& stop);

struct TempTableShape {
  std::vector<Type> types;  ///< Of the columns c0, c1 and so on, which have the forms that values.h describes.
  std::vector<std::vector<size_t>> indexes;
};

/// The column that numbers a temporary table's rows as they came.
constexpr auto kArrival = "arrival";

/// Makes or replaces a temporary table with these rows. It ends with the connection at the latest.
void fill_temp_table(Connection& connection, const Source& source, const std::string& name, const TempTableShape& shape,
                     BatchReader& rows, const std::stop_token& stop);

}  // namespace dalang::mysql
