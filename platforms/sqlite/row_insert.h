// Rows on their way into SQLite.
#pragma once

#include "connection.h"

namespace dalang::sqlite {

/// Inserts the reader's rows, and gives their number. `into` is the statement up to VALUES. Each of `values` has one
/// parameter, which gets a column of that type in its form.
int64_t insert_rows(Connection& connection, const std::string& into, const std::vector<std::string>& values,
                    const std::vector<Type>& types, BatchReader& reader, const std::stop_token& stop = {});

}  // namespace dalang::sqlite
