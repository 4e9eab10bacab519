#pragma once

#include "table_cache.h"

namespace dalang::duck {

/// The catalog of what needs no attach: paths, and calls of table functions.
std::unique_ptr<Catalog> make_path_catalog(EmbeddedDatabase& database, TableCache& cache, const JobEnvironment& job);

}  // namespace dalang::duck
