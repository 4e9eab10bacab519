#pragma once

#include "dalang/platform/table_write.h"
#include "table.h"

namespace dalang::adbc {

/// Checks the request for the table at `place`. The caller holds the link's mutex.
std::shared_ptr<Writer> make_writer(const Source& source, Link& link, const WriteRequest& request, DriverName place);

/// Throws the QueryError for an UPDATE, a DELETE, a MERGE or an upsert.
[[noreturn]] void refuse_changes(const std::string& table);

}  // namespace dalang::adbc
