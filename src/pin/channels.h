// The channels that a pinned plan names, among those that the platforms offer now.
#pragma once

#include "optimizer/optimizer.h"

namespace dalang::pinning {

/// The channel to which the platform's output leads. `owner` is empty for one of this process.
std::optional<Channel> output_channel(Platform& platform, const std::string& owner, const std::string& name,
                                      const std::vector<Column>& columns);

/// The last channel of a way from this process to the platform's input.
std::optional<Channel> input_channel(Platform& platform, const std::string& name, const std::vector<Column>& columns);

/// A way around this process.
struct DirectWay {
  Channel last;
  bool must_be_only_read = false;
  bool needs_no_inputs = false;
};

/// From a channel of `producer` to the input of `consumer`, which may be the same, through the channel of that name.
std::optional<DirectWay> direct_way(const PlatformChoice& producer, const Channel& from, const PlatformChoice& consumer,
                                    const std::string& name, const std::vector<Column>& columns);

}  // namespace dalang::pinning
