#pragma once

#include "dalang/plan/column_source.h"
#include "optimizer/optimizer.h"

namespace dalang {

/// Like a scan, it only hands over rows that are there, so its platform need not be one that may compute: a data
/// frame, or a dataset's collection or text.
inline bool is_source(const Node& node, const PlatformChoice& platform) {
  const auto* extension = node.as<Extension>();
  if (extension == nullptr) return false;
  return extension->op->find<ColumnSource>() != nullptr || (platform.embedded && node.inputs.empty());
}

}  // namespace dalang
