#include "errors.h"

#include <errmsg.h>
#include <fmt/format.h>
#include <mysqld_error.h>

#include "dalang/text.h"

namespace dalang::mysql {
namespace {

// MySQL's own codes, which the client library's headers lack.
constexpr unsigned kMysqlTimeout = 3024;
constexpr unsigned kMysqlCheckFailed = 3819;
constexpr unsigned kMysqlIdleTooLong = 4031;

std::string about(const Source& source, std::string_view reason) {
  return printable(fmt::format("source {}: {}", quote_name(source.name), mended_utf8(reason)));
}

}  // namespace

StatementError::StatementError(const Source& source, unsigned code, std::string state, const std::string& reason)
    : SourceError(about(source, reason)), code(code), state(std::move(state)), reason(printable(mended_utf8(reason))) {}

bool StatementError::is_denial() const {
  return code == ER_DBACCESS_DENIED_ERROR || code == ER_TABLEACCESS_DENIED_ERROR ||
         code == ER_COLUMNACCESS_DENIED_ERROR || code == ER_SPECIFIC_ACCESS_DENIED_ERROR ||
         code == ER_OPTION_PREVENTS_STATEMENT || code == ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION;
}

bool StatementError::is_about_data() const {
  return state.starts_with("22") || state.starts_with("23") || code == WARN_DATA_TRUNCATED ||
         code == ER_TRUNCATED_WRONG_VALUE_FOR_FIELD || code == ER_NO_DEFAULT_FOR_FIELD || code == kMysqlCheckFailed;
}

void throw_statement_error(const Source& source, unsigned code, const char* state, const char* reason) {
  const std::string name = quote_name(source.name);
  switch (code) {
    case CR_SERVER_GONE_ERROR:
    case CR_SERVER_LOST:
    case CR_SERVER_LOST_EXTENDED:
    case CR_SSL_CONNECTION_ERROR:
    case CR_ERR_NET_READ:
    case CR_ERR_NET_WRITE:
    case ER_SERVER_SHUTDOWN:
    case ER_CONNECTION_KILLED:
      throw ConnectionLost(printable(fmt::format("lost the connection to source {}: {}", name, reason)));
    case ER_STATEMENT_TIMEOUT:
    case kMysqlTimeout:
      throw SourceError(fmt::format("a statement of source {} ran past {}.", name, source.key("statement_timeout")));
    case ER_LOCK_WAIT_TIMEOUT:
      throw TransientError(fmt::format("source {} waited for a lock past {}.", name, source.key("lock_timeout")));
    case ER_LOCK_DEADLOCK:
    case ER_CHECKREAD:
    case ER_TABLE_DEF_CHANGED:
    case ER_QUERY_INTERRUPTED:
      throw TransientError(about(source, reason));
    default:
      break;
  }
  if (code == kMysqlIdleTooLong && std::string_view(state) == "HY000") throw ConnectionLost(about(source, reason));
  if (IS_MYSQL_ERROR(code) || IS_MARIADB_ERROR(code)) throw SourceError(about(source, reason));
  throw StatementError(source, code, state, reason);
}

void throw_connect_error(const Source& source, unsigned code, std::string_view reason) {
  const std::string message = printable(fmt::format("cannot connect to source {} at {}: {}", quote_name(source.name),
                                                    source.url.address(), mended_utf8(reason)));
  switch (code) {
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
    case CR_SERVER_LOST:
    case CR_SERVER_GONE_ERROR:
    case CR_UNKNOWN_HOST:
      throw TransientError(message + ". Check the host and the port, and that the server runs.");
    case ER_CON_COUNT_ERROR:
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_USER_LIMIT_REACHED:
      throw TransientError(message);
    case ER_ACCESS_DENIED_ERROR:
      throw SourceError(message + ". Check the user and the password in the URL.");
    case CR_SSL_CONNECTION_ERROR:
      throw SourceError(message + ". Check ssl-mode and ssl-ca in the URL.");
    default:
      throw SourceError(message);
  }
}

}  // namespace dalang::mysql
