// Sending a join's keys to the rows that they will match, so that only those are read, moved and aggregated.
#pragma once

#include "optimizer/place/memo.h"

namespace dalang {

/// Gives joins alternatives in which one input is held, and the other is reduced, where it is read, to the held rows'
/// keys or to their range. `databases` are the platforms outside this process's engines. False if it added none.
bool add_key_shipping(Memo& memo, Estimator& estimator, ColumnFactory& columns, const std::set<std::string>& databases,
                      Budget& budget);

/// The input that such a join holds.
std::optional<size_t> key_source_of(const Node& node);
/// The node as the rows that such a join holds, or null.
const Held* as_key_source(const Node& node);
/// Whether the node makes the keys or the range.
bool makes_keys(const Node& node);
/// Whether the node is the semi-join that reduces the other input. The plan means the same without it.
bool is_key_reduction(const Node& node);

}  // namespace dalang
