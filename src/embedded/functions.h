// Scalar functions of ours that embedded SQL calls, a chunk at a time.
#pragma once

#include <mutex>
#include <stop_token>
#include <thread>

#include "dalang/platform/embedded.h"
#include "embedded/handles.h"

namespace dalang::embedded {

struct RegisteredFunction;

/// The functions of one database. Many threads may use it.
class Functions {
 public:
  explicit Functions(duckdb_database database);
  ~Functions();

  /// `catalog` tells which names DuckDB has taken.
  void add(EmbeddedFunction function, EmbeddedConnection& catalog);
  /// Whether `sql` has the name of one.
  bool may_be_called_by(std::string_view sql);

  /// An exception cannot pass through DuckDB. This keeps the current one, and gives an error's text that refers to it.
  std::string keep_failure(idx_t connection_id);
  std::stop_token stop_of(idx_t connection_id);

 private:
  friend class FunctionFailures;

  struct Failure {
    std::string text;
    std::exception_ptr exception;
  };

  duckdb_database database_;
  RawConnection connection_;

  std::mutex adding_mutex_;
  std::set<std::string> builtin_names_;  ///< Read when the first function is added, since that is slow.
  std::map<std::string, std::unique_ptr<RegisteredFunction>> functions_;

  std::mutex failures_mutex_;
  int64_t failure_count_ = 0;
  /// TRY drops any number of failures, but one that ends a query is the last on its thread. So only that one is kept.
  std::map<idx_t, std::map<std::thread::id, Failure>> failures_;
  std::map<idx_t, std::stop_token> stops_;  ///< By connection, under the same mutex.
};

/// What functions threw in the queries of one connection. It also tells them of that connection's `stop`.
class FunctionFailures {
 public:
  FunctionFailures(Functions& functions, duckdb_connection connection, std::stop_token stop);
  FunctionFailures(const FunctionFailures&) = delete;
  FunctionFailures& operator=(const FunctionFailures&) = delete;
  ~FunctionFailures();

  /// If DuckDB's `message` reports that a function threw, throws that very exception.
  void rethrow(std::string_view message) const;

 private:
  Functions& functions_;
  idx_t connection_id_;
};

}  // namespace dalang::embedded
