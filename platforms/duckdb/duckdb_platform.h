#pragma once

#include "session.h"

namespace dalang::duck {

std::unique_ptr<Platform> make_platform(EmbeddedDatabase& database, const JobEnvironment& job);

}  // namespace dalang::duck
