#pragma once

#include "dalang/platform/platform.h"
#include "source.h"

namespace dalang::mysql {

std::vector<Method> server_methods(const NodePtr& node, const Source& source, Estimates& estimates);
/// `server` is null if the job has not connected.
Rates server_rates(const Source& source, const Server* server);
std::vector<Conversion> server_conversions(const Source& source, const Rates& rates);

}  // namespace dalang::mysql
