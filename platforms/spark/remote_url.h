#pragma once

#include "client_options.h"

namespace dalang::spark {

/// Reads `sc://HOST[:PORT][/;NAME=VALUE;...]` as Spark's own clients do. `token` is for a URL without one.
/// Throws UsageError, which shows no part of either.
ServerAddress parse_remote(std::string_view url, const std::string& token);

}  // namespace dalang::spark
