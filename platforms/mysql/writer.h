#pragma once

#include "dalang/platform/table_write.h"
#include "transaction.h"

namespace dalang::mysql {

/// Checks the request for the table at `path`. The rows always pass through this process, since INSERT ... SELECT
/// would read outside the snapshot.
std::shared_ptr<Writer> make_writer(const Source& source, MysqlTransaction& transaction, const WriteRequest& request,
                                    TablePath path);

}  // namespace dalang::mysql
