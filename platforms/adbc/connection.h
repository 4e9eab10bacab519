// Owners of ADBC's handles.
#pragma once

// Ours comes first, since both declare Arrow's structs.
#include "dalang/arrow_c.h"
// clang-format off
#include <arrow-adbc/adbc.h>
// clang-format on

#include <functional>
#include <mutex>

#include "source.h"

namespace dalang::adbc {

/// A struct of Arrow's C interface, which is released unless it has been moved from.
template <class Struct>
struct Released : Struct {
  Released() : Struct{} {}
  Released(const Released&) = delete;
  Released& operator=(const Released&) = delete;
  ~Released() {
    if (this->release != nullptr) this->release(this);
  }
};

using DriverCall = std::function<AdbcStatusCode(AdbcError*)>;

/// The driver is loaded when this is made. All throws SourceError, with the driver's words.
class Connection {
 public:
  explicit Connection(const Source& source);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  AdbcConnection* handle() { return &connection_.handle; }
  /// False if the driver has none, so that each statement commits.
  bool has_transaction() const { return has_transaction_; }

  void call(const DriverCall& function) const;
  /// False if the driver does not have that function or option.
  bool try_call(const DriverCall& function) const;
  /// Empty if the driver does not say.
  std::string option(const char* key);
  /// False at the end of the stream.
  bool next(ArrowArrayStream& stream, ArrowArray& array) const;
  void schema_of(ArrowArrayStream& stream, ArrowSchema& schema) const;

  /// Has `work` use a new statement, which is cancelled when `stop` is set or the source's time-out has passed. `work`
  /// gets a token for both.
  void with_statement(const std::stop_token& stop,
                      const std::function<void(AdbcStatement*, const std::stop_token&)>& work);
  /// Gives the number of changed rows, or 0 if the driver does not count them.
  int64_t execute(const std::string& sql, const std::stop_token& stop);

 private:
  template <class Handle, AdbcStatusCode (*Release)(Handle*, AdbcError*)>
  struct Owner {
    Handle handle{};
    ~Owner() {
      if (handle.private_data != nullptr || handle.private_driver != nullptr) Release(&handle, nullptr);
    }
  };

  [[noreturn]] void fail(AdbcStatusCode status, const char* message) const;
  void open_database();

  Source source_;
  Owner<AdbcDatabase, AdbcDatabaseRelease> database_;
  Owner<AdbcConnection, AdbcConnectionRelease> connection_;  ///< Releasing it undoes what is not committed.
  bool has_transaction_ = false;
};

/// A connection that is made on first use. Whoever uses it holds `mutex`.
struct Link {
  Connection& connection(const Source& source) {
    if (!made) made = std::make_unique<Connection>(source);
    return *made;
  }

  std::unique_ptr<Connection> made;
  std::mutex mutex;
  bool is_writing = false;
};

}  // namespace dalang::adbc
