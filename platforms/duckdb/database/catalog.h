#pragma once

#include "attachment.h"

namespace dalang::duck {

/// The file's tables. With JobEnvironment::transaction, which is a DatabaseTransaction, they are as that sees them.
std::unique_ptr<Catalog> make_database_catalog(const DatabaseFile& file, const JobEnvironment& job);

}  // namespace dalang::duck
