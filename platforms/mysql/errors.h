// The server's errors and the client library's, as ours.
#pragma once

#include "dalang/error.h"
#include "source.h"

namespace dalang::mysql {

/// The server refused a statement or failed in it, and the connection can go on.
class StatementError : public SourceError {
 public:
  StatementError(const Source& source, unsigned code, std::string state, const std::string& reason);

  /// Whether the user lacks a right, or the server takes no writes.
  bool is_denial() const;
  /// Whether a value or a constraint is to blame.
  bool is_about_data() const;

  unsigned code;
  std::string state;
  std::string reason;  ///< In the server's words.
};

class ConnectionLost : public TransientError {
 public:
  using TransientError::TransientError;
};

/// Throws one of those two, or another SourceError for a time-out or a lock.
[[noreturn]] void throw_statement_error(const Source& source, unsigned code, const char* state, const char* reason);
[[noreturn]] void throw_connect_error(const Source& source, unsigned code, std::string_view reason);

}  // namespace dalang::mysql
