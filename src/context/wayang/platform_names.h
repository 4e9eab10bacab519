// The names that Wayang's command line has for platforms.
#pragma once

#include <string>
#include <vector>

namespace dalang {

/// `names`, with each of Wayang's that is not among `ours` replaced by the kinds that it stands for. One of a platform
/// that is missing here is dropped, as a kind with nothing attached is. Throws UsageError if that leaves no name.
std::vector<std::string> with_our_platform_names(const std::vector<std::string>& names,
                                                 const std::vector<std::string>& ours);

}  // namespace dalang
