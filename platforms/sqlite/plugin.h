#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::sqlite {

/// SQLite files, attached as `sqlite:PATH`.
Plugin plugin();

}  // namespace dalang::sqlite
