// A JDBC connection as the target of a source.
#pragma once

#include <string>
#include <vector>

namespace dalang {

/// Any part may hold a password, so no message quotes one.
struct JdbcConnection {
  std::string url;
  std::string user;
  std::string password;
  std::string schema;
  std::string place;  ///< Of the URL, for messages.
};

/// Whether the URL is of a database that can be attached: PostgreSQL or SQLite.
bool is_attachable_jdbc_url(const std::string& url);

struct JdbcTarget {
  std::string target;
  std::vector<std::string> ignored;  ///< What had no counterpart, in words.
};

/// Throws UsageError.
JdbcTarget jdbc_target(const JdbcConnection& connection);

}  // namespace dalang
