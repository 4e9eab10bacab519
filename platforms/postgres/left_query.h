// A fragment that is left for another engine to run on the server.
#pragma once

#include <atomic>
#include <condition_variable>

#include "guest_login.h"
#include "pool.h"
#include "query.h"

namespace dalang::postgres {

/// Lets one reading at a time have the connections that the job has not opened itself.
class ReadTurns {
 public:
  void take(const std::stop_token& stop);
  void give_back();

 private:
  std::mutex mutex_;
  std::condition_variable_any given_back_;
  bool is_taken_ = false;
};

/// The rows of a query, once another engine has counted them.
class LateCount {
 public:
  void note(std::optional<int64_t> rows) const { rows_ = rows.value_or(-1); }
  std::optional<int64_t> get() const { return rows_ < 0 ? std::nullopt : std::optional<int64_t>(rows_); }

 private:
  mutable std::atomic<int64_t> rows_ = -1;
};

/// What a query for another server and one for JDBC share. The fragment has no inputs.
struct LeftFragment {
  void fetch(BatchSink& sink, const std::stop_token& stop) const;

  Fragment fragment;
  const PostgresDialect& dialect;
  Pool& pool;
  GuestLogin login;
};

/// For another PostgreSQL server.
class ForeignQuery final : public RemoteRows {
 public:
  /// One of our own sessions, by which the other server can tell that it has reached the same database.
  struct Witness {
    int64_t pid = 0;
    int64_t database = 0;
    std::string start;  ///< A timestamp. Empty if the role may not see it.
  };

  ForeignQuery(LeftFragment left, Witness witness) : left(std::move(left)), witness(std::move(witness)) {}

  void fetch(BatchSink& sink, const std::stop_token& stop) const override { left.fetch(sink, stop); }
  std::optional<int64_t> rows() const override { return count.get(); }

  const LeftFragment left;
  const Witness witness;
  LateCount count;
};

/// Whether the fragment's stage leaves a query, and does not run it.
bool is_left(const Fragment& fragment, const Source& source);
std::shared_ptr<const RemoteRows> leave_query(const Fragment& fragment, StageIo& io, const PostgresDialect& dialect,
                                              Pool& pool, ReadTurns& turns);

/// Throws SourceError unless text is the same bytes on the server and on every link to it, and it is new enough.
void require_direct_access(const Source& source, const Server& server);

}  // namespace dalang::postgres
