#pragma once

#include "session.h"

namespace dalang::duck {

/// The catalog of what needs no attach: paths, and calls of table functions.
std::unique_ptr<Catalog> make_path_catalog(EmbeddedDatabase& database, const JobEnvironment& job);

}  // namespace dalang::duck
