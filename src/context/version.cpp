#include "dalang/version.h"

#include "dalang/context.h"

namespace dalang {

std::string_view version() { return DALANG_VERSION; }

}  // namespace dalang
