#pragma once

#include "connection.h"
#include "dalang/sqlgen/writer.h"

namespace dalang::mysql {

/// Runs a query and pushes its rows as they arrive. A table's value that its type lacks is a DataError that names the
/// column, and a computed one is a StatementError.
void stream_result(Connection& connection, const Source& source, const WrittenQuery& query,
                   const std::vector<Field>& fields, BatchSink& sink, const std::stop_token& stop);

}  // namespace dalang::mysql
