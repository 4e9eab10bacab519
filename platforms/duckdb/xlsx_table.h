// A sheet of a workbook as a table.
#pragma once

#include "file_table.h"

namespace dalang::duck {

/// One sheet of each of these workbooks, as a FileTable that serves one job. `arguments` are those of read_xlsx(). It
/// reads all cells, to find the types. Throws SourceError, DataError and QueryError.
TablePtr open_sheet_table(std::string name, const std::vector<DataFile>& files, const Arguments& arguments,
                          JobDatabase& job);

/// The sheets that are not hidden. Throws SourceError.
std::vector<std::string> sheet_names(const fs::path& path);

}  // namespace dalang::duck
