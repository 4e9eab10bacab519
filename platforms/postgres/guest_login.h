// What another engine is told so that it can connect to the server as we did, and no less securely.
#pragma once

#include "address.h"
#include "connection.h"
#include "dalang/platform/direct.h"

namespace dalang::postgres {

/// Its methods throw SourceError if the engine could not keep to our options.
class GuestLogin {
 public:
  GuestLogin(const Connection& own, const Source& source) : source_(source), options_(own.options()) {}

  /// libpq's options, with the user and the password. `application` names the sessions.
  Options for_libpq(const std::string& engine, const std::string& application) const;
  JdbcLogin for_jdbc(const std::string& engine, const std::string& application, bool writes) const;

 private:
  Options shared(const std::string& engine, bool writes) const;
  void settle_certificates(Options& options) const;

  const Source& source_;
  Options options_;
};

/// Sixteen random hexadecimal digits.
std::string random_token();

/// Runs statements in a transaction of their own, beside the job's, and commits it.
std::vector<Result> run_aside(Connection& connection, const Source& source, const std::string& sql,
                              const Patience& patience);
/// A statement that ends the sessions with this application name.
std::string end_sessions_sql(const std::string& application);
/// Runs statements aside on a new connection, even if the job was cancelled. It gives up soon, and does not throw.
void clean_up_aside(Source source, const std::string& sql);

}  // namespace dalang::postgres
