// Connects a fragment's chains to its inputs, to each other and to its output.
#pragma once

#include "chain_runner.h"

namespace dalang::worker {

class FragmentRunner {
 public:
  /// What a function is expected to take for each row of its input.
  using RowTime = std::function<double(const Node&)>;

  FragmentRunner(const Fragment& fragment, const Fusion& fusion, const ChainRunner::MakeVenue& make_venue,
                 const RowTime& row_ns, Storage storage);

  /// Starts the processes that it expects to need.
  void prepare();
  void run(StageIo& io);

 private:
  class Run;

  const Fragment& fragment_;
  const Storage storage_;
  std::map<const Node*, ChainRunner> chains_;  ///< By their last nodes.
  std::map<const Node*, size_t> readers_;      ///< Of the nodes that Reuses read.
  RowVersions versions_;
};

}  // namespace dalang::worker
