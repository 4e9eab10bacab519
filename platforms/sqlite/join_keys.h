// SQLite joins on columns as they are stored, since it indexes no others.
#pragma once

#include "dalang/plan/plan.h"

namespace dalang::sqlite {

/// Whether a join has keys, and SQLite would still try every pair of rows. `platform` is the source's name.
bool loops_despite_keys(const Node& join, const std::string& platform);

/// Whether SQLite can find the matches in the join's input at `side` through an index that is there before the query.
bool searches_index(const Node& join, size_t side, const std::string& platform);

/// The fragment with a checked read of each stored column that it joins on. A value that does not fit would
/// otherwise just find no match.
NodePtr with_checked_keys(const NodePtr& root);

}  // namespace dalang::sqlite
