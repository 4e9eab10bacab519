#pragma once

#include "transaction.h"

namespace dalang::duck {

/// The embedded DuckDB on the transaction's connection, the only one that sees its writes. It is named after the
/// source, scans only that file's tables, and can write a stage's rows there.
std::unique_ptr<Platform> make_transaction_platform(DatabaseTransaction& transaction, const JobEnvironment& job);

}  // namespace dalang::duck
