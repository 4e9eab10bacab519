#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::adbc {

/// Any database that has an ADBC driver. All else in this folder is a module, which is loaded when one is attached.
Plugin plugin();

}  // namespace dalang::adbc
