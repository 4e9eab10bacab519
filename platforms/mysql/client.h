// Logging in through MariaDB Connector/C.
#pragma once

#include <mysql.h>

#include <memory>

#include "source.h"

namespace dalang::mysql {

using ClientHandle = std::unique_ptr<MYSQL, decltype(&mysql_close)>;

/// With `answer_seconds`, each later answer must come within that time. Throws SourceError and Cancelled.
ClientHandle log_in(const Source& source, const std::stop_token& stop, unsigned answer_seconds = 0);

}  // namespace dalang::mysql
