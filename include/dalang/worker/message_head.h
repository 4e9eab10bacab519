// The JSON at the start of a message, and the exceptions for the errors that it reports.
#pragma once

#include "dalang/worker/wire.h"

namespace DALANG_API dalang {
namespace worker {

std::string write_head(const WireMessage& message);
/// As a head has them.
std::string arguments_text(const Arguments& arguments);

struct MessageHead {
  WireMessage message;  ///< Without its parts.
  std::vector<size_t> part_bytes;
};

/// Throws WireError.
MessageHead read_head(std::string_view text);

/// Their labels, for messages.
std::string labels_of(const std::vector<Call>& calls);
/// Throws a FunctionError that nests `failure`.
[[noreturn]] void blame(const std::string& label, const Failure& failure);
/// Throws what an `error` about a chain of these calls stands for. `title` is what messages call the worker.
[[noreturn]] void throw_reported(const WireMessage& error, const std::vector<Call>& calls, const std::string& title);
/// As printable(), but it keeps the lines.
std::string printable_lines(std::string_view text);

}  // namespace worker
}  // namespace DALANG_API dalang
