// What the columns of a file are called.
#pragma once

#include "dalang/platform/embedded.h"
#include "layout.h"

namespace dalang::duck {

/// A name for each of the file's columns, which differs from the others in more than case. It is empty for a column
/// that `columns` leaves out. Throws SourceError if the file does not have the declared ones.
std::vector<std::string> column_names(const CsvLayout& layout, const CsvOptions& options,
                                      EmbeddedConnection& connection, std::vector<std::string>& remarks);

}  // namespace dalang::duck
