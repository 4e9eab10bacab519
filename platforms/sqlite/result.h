// Rows on their way out of SQLite.
#pragma once

#include "connection.h"
#include "dalang/sqlgen/writer.h"

namespace dalang::sqlite {

/// Runs `query`, whose columns are `fields`, and pushes its rows to the stage's output.
void stream_result(Connection& connection, const WrittenQuery& query, const std::vector<Field>& fields,
                   size_t batch_rows, StageIo& io);

}  // namespace dalang::sqlite
