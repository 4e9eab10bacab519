#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::mysql {

/// MySQL and MariaDB servers. All else in this folder is a module, which is loaded when one is attached.
Plugin plugin();

}  // namespace dalang::mysql
