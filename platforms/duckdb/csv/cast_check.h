// Declared types that the scan gives as text for DuckDB to cast, such as UUID, INTERVAL and lists.
#pragma once

#include "../session.h"
#include "dalang/platform/scanner.h"

namespace dalang::duck {

/// The rows whose text the cast to `type` would refuse or round, ascending.
std::vector<uint32_t> cast_misfits(const ScannedColumn& column, const Type& type, const Connector& connect);

}  // namespace dalang::duck
