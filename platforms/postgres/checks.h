// Which of a fragment's stored columns the server must check for values that their types do not have.
#pragma once

#include <map>

#include "dalang/plan/plan.h"

namespace dalang::postgres {

struct CheckedPlan {
  /// The same plan, over tables in which those columns are marked, as are the keys of semi joins.
  NodePtr root;
  /// For a column, the paths of the stored columns whose values reach it, as they are or as a NaN.
  std::map<ColumnId, std::vector<std::string>> origins;
  /// The columns that have a stored column's values as they are.
  ColumnSet unchanged;
};

/// A check costs time and hides a column from indexes. So a column gets none where a bad value must reach the decoder
/// or be dropped with its row, nor in a scan's filter that is right for any value, since that runs on the server under
/// every placement. If the result `stays` on the server, no decoder sees it.
CheckedPlan with_checks(const NodePtr& root, bool stays = false);

}  // namespace dalang::postgres
