#include "connection.h"

#include <arrow-adbc/adbc_driver_manager.h>
#include <fmt/format.h>

#include <filesystem>

#include "dalang/text.h"
#include "dalang/timed_stop.h"

namespace dalang::adbc {
namespace {

/// Options of these names belong to a connection, and all others to the database.
constexpr std::string_view kConnectionOption = "adbc.connection.";
constexpr size_t kLongestOption = 1024;

struct DriverError : AdbcError {
  DriverError() : AdbcError{} {}
  DriverError(const DriverError&) = delete;
  DriverError& operator=(const DriverError&) = delete;
  ~DriverError() {
    if (release != nullptr) release(this);
  }
};

}  // namespace

Connection::Connection(const Source& source) : source_(source) {
  try {
    open_database();
    call([&](AdbcError* error) { return AdbcConnectionNew(handle(), error); });
    call([&](AdbcError* error) { return AdbcConnectionInit(handle(), &database_.handle, error); });
  } catch (const SourceError& error) {
    throw SourceError(fmt::format("cannot open {}", error.what()));
  }
  const auto setter = [&](const char* key, const char* value) {
    return [=, this](AdbcError* error) { return AdbcConnectionSetOption(handle(), key, value, error); };
  };
  for (const auto& [key, value] : source_.options) {
    if (key.starts_with(kConnectionOption)) call(setter(key.c_str(), value.c_str()));
  }
  has_transaction_ = try_call(setter(ADBC_CONNECTION_OPTION_AUTOCOMMIT, ADBC_OPTION_VALUE_DISABLED));
}

void Connection::open_database() {
  AdbcDatabase* database = &database_.handle;
  const auto set = [&](const std::string& key, const std::string& value) {
    call([&](AdbcError* error) { return AdbcDatabaseSetOption(database, key.c_str(), value.c_str(), error); });
  };
  call([&](AdbcError* error) { return AdbcDatabaseNew(database, error); });
  // A bare name is never looked for in the working folder.
  call([&](AdbcError* error) {
    return AdbcDriverManagerDatabaseSetLoadFlags(database,
                                                 ADBC_LOAD_FLAG_DEFAULT & ~ADBC_LOAD_FLAG_ALLOW_RELATIVE_PATHS, error);
  });
  const bool is_path = source_.driver.find('/') != std::string::npos;
  set("driver", is_path ? std::filesystem::absolute(source_.driver).string() : source_.driver);
  if (!source_.uri.empty()) set("uri", source_.uri);
  for (const auto& [key, value] : source_.options) {
    if (!key.starts_with(kConnectionOption)) set(key, value);
  }
  call([&](AdbcError* error) { return AdbcDatabaseInit(database, error); });
}

void Connection::fail(AdbcStatusCode status, const char* message) const {
  const std::string text = fmt::format("source {}: {}", quote_name(source_.name),
                                       source_.scrubbed(message != nullptr ? message : AdbcStatusCodeMessage(status)));
  if (status == ADBC_STATUS_INTEGRITY || status == ADBC_STATUS_INVALID_DATA) throw DataError(text);
  if (status == ADBC_STATUS_TIMEOUT) throw TransientError(text);
  throw SourceError(text);
}

void Connection::call(const DriverCall& function) const {
  DriverError error;
  if (const AdbcStatusCode status = function(&error); status != ADBC_STATUS_OK) fail(status, error.message);
}

bool Connection::try_call(const DriverCall& function) const {
  DriverError error;
  const AdbcStatusCode status = function(&error);
  if (status == ADBC_STATUS_NOT_IMPLEMENTED) return false;
  if (status != ADBC_STATUS_OK) fail(status, error.message);
  return true;
}

std::string Connection::option(const char* key) {
  std::string value(kLongestOption, '\0');
  size_t size = value.size();
  DriverError error;
  const bool is_given = AdbcConnectionGetOption(handle(), key, value.data(), &size, &error) == ADBC_STATUS_OK;
  return is_given && size > 0 && size <= value.size() ? value.substr(0, size - 1) : "";
}

bool Connection::next(ArrowArrayStream& stream, ArrowArray& array) const {
  if (stream.get_next(&stream, &array) != 0) fail(ADBC_STATUS_IO, stream.get_last_error(&stream));
  return array.release != nullptr;
}

void Connection::schema_of(ArrowArrayStream& stream, ArrowSchema& schema) const {
  if (stream.get_schema(&stream, &schema) != 0) fail(ADBC_STATUS_IO, stream.get_last_error(&stream));
}

void Connection::with_statement(const std::stop_token& stop,
                                const std::function<void(AdbcStatement*, const std::stop_token&)>& work) {
  if (stop.stop_requested()) throw Cancelled();
  Owner<AdbcStatement, AdbcStatementRelease> statement;
  call([&](AdbcError* error) { return AdbcStatementNew(handle(), &statement.handle, error); });
  std::optional<TimedStop> timer;
  if (source_.statement_timeout.count() > 0) timer.emplace(source_.statement_timeout, stop);
  const std::stop_token either = timer ? timer->token() : stop;
  const std::stop_callback cancel(either, [&] {
    DriverError error;
    AdbcStatementCancel(&statement.handle, &error);
  });
  try {
    work(&statement.handle, either);
  } catch (const Error&) {
    if (stop.stop_requested()) throw Cancelled();
    if (!either.stop_requested()) throw;
    throw SourceError(fmt::format("a statement of source {} ran past {}.", quote_name(source_.name),
                                  source_.key("statement_timeout")));
  }
}

int64_t Connection::execute(const std::string& sql, const std::stop_token& stop) {
  int64_t changed = 0;
  with_statement(stop, [&](AdbcStatement* statement, const std::stop_token&) {
    call([&](AdbcError* error) { return AdbcStatementSetSqlQuery(statement, sql.c_str(), error); });
    call([&](AdbcError* error) { return AdbcStatementExecuteQuery(statement, nullptr, &changed, error); });
  });
  return std::max<int64_t>(changed, 0);
}

}  // namespace dalang::adbc
