// The JSON at the start of a message.
#pragma once

#include "dalang/worker/wire.h"

namespace dalang::worker {

std::string write_head(const WireMessage& message);
/// As a head has them.
std::string arguments_text(const Arguments& arguments);

struct MessageHead {
  WireMessage message;  ///< Without its parts.
  std::vector<size_t> part_bytes;
};

/// Throws WireError.
MessageHead read_head(std::string_view text);

}  // namespace dalang::worker
