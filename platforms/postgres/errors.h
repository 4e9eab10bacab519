// The server's and libpq's failures, as errors that name the source and a way out.
#pragma once

#include <libpq-fe.h>

#include <string_view>

#include "dalang/error.h"
#include "source.h"

namespace dalang::postgres {

/// The statement that was under way may have taken effect or not.
class LostConnection : public TransientError {
 public:
  using TransientError::TransientError;
};

/// Throws SourceError if the URL is malformed. libpq's own messages about that quote the password.
void check_url(const Source& source);

[[noreturn]] void throw_connect_failure(const Source& source, const PGconn& connection);
[[noreturn]] void throw_connect_timeout(const Source& source);
[[noreturn]] void throw_lost_connection(const Source& source, std::string_view reason);
/// Throws Declined where DuckDB might not have failed, DataError for a fault in the data, TransientError where another
/// try may help, and else SourceError.
[[noreturn]] void throw_statement_failure(const Source& source, const PGresult& result);

}  // namespace dalang::postgres
