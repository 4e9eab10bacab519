#pragma once

#include "dalang/platform/table_write.h"
#include "written_columns.h"

namespace dalang::postgres {

/// Adds rows to a table, given by its qualified and quoted name. `columns` has one for each of the write's.
/// The COPY is binary, unless a column's type has a binary form that we do not know.
void copy_rows(const std::string& table, const TableWrite& write, const std::vector<WrittenColumn>& columns,
               BatchReader& rows, Connection& connection, const Patience& patience);

}  // namespace dalang::postgres
