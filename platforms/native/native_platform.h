#pragma once

#include "dalang/platform/plugin.h"
#include "workers.h"

namespace dalang::native {

constexpr const char* kPlatform = "native";

std::unique_ptr<Platform> make_platform(Workers& workers, const JobEnvironment& job);

}  // namespace dalang::native
