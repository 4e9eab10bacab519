#pragma once

#include "dalang/plan/column_source.h"

namespace dalang {

/// Like a scan, it only hands over rows that are there, so its platform need not be one that may compute.
inline bool reads_memory(const Node& node) {
  const auto* extension = node.as<Extension>();
  return extension != nullptr && extension->op->find<ColumnSource>() != nullptr;
}

}  // namespace dalang
