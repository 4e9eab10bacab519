#pragma once

#include "dalang/platform/plugin.h"

namespace dalang::spark {

/// Apache Spark, over Spark Connect. See docs/spark.md.
Plugin plugin();

}  // namespace dalang::spark
