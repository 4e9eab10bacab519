// How a chain's rows are laid out over tasks before it takes them.
#pragma once

#include "dalang/worker/fusion.h"
#include "functions.h"

namespace dalang::spark {

/// What a chain is expected to do in all.
struct ChainWork {
  double rows = 0;  ///< Of its input.
  double ns = 0;
};

/// The relation that shim_relation() takes for the chain.
RelationPtr chain_input(const worker::FusedFunctions& chain, const ChainWork& work, const RelationOf& relation_of,
                        ClusterJob& job, const std::stop_token& stop);

/// `SELECT list FROM input`.
RelationPtr select_from(const std::string& list, RelationPtr input, ClusterJob& job);

}  // namespace dalang::spark
