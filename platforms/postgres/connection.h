// libpq, without a call that blocks.
#pragma once

#include <libpq-fe.h>

#include <deque>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "link.h"
#include "source.h"
#include "waiter.h"

namespace dalang::postgres {

/// The rows that one statement gave.
class Result {
 public:
  explicit Result(PGresult* result) : result_(result, PQclear) {}

  const PGresult* get() const { return result_.get(); }
  int rows() const { return PQntuples(get()); }
  int columns() const { return PQnfields(get()); }
  bool is_null(int row, int column) const { return PQgetisnull(get(), row, column) != 0; }
  /// Empty for NULL.
  std::string_view bytes(int row, int column) const {
    return {PQgetvalue(get(), row, column), static_cast<size_t>(PQgetlength(get(), row, column))};
  }
  // These read the text format. NULL is false and 0.
  bool flag(int row, int column) const { return bytes(row, column) == "t"; }
  int64_t integer(int row, int column) const;
  double real(int row, int column) const;

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

/// A value in the binary format.
struct Parameter {
  Oid type = 0;
  std::string bytes;
};

/// Each is a single statement.
using Statements = std::vector<std::string>;

/// One thread uses it at a time. After a call that throws, only abandon() is of use.
class Connection {
 public:
  /// Connects within the source's time-out.
  explicit Connection(const Source& source);
  /// Connects and runs `setup`, both within the source's time-out.
  Connection(const Source& source, const std::string& setup);

  /// Hands it to another job of the same source.
  void serve(const Source& source) { source_ = &source; }
  /// The time that is left for setting it up.
  Patience patience_to_connect() const { return {source_->stop, connect_deadline_}; }
  /// What is known without a query.
  Server describe() const;
  Link& link() { return link_; }
  /// libpq's options, from the URL, the environment and its files. Of several hosts it has the one that answered, and
  /// encryption that is in use is required. It holds the password.
  std::map<std::string, std::string> options() const;
  bool is_open() const { return PQstatus(connection_.get()) == CONNECTION_OK; }
  bool is_in_transaction() const { return PQtransactionStatus(connection_.get()) != PQTRANS_IDLE; }

  /// The rows that the last statement has added, changed or removed.
  int64_t changed_rows() const { return changed_rows_; }

  /// Has one statement that gives no rows travel with the next, which fails if it does.
  void defer(std::string statement) { deferred_.push_back(std::move(statement)); }

  /// Queues a batch of statements, of which the first failure skips the rest. Batches share a round trip.
  void send(const Statements& statements);
  /// For the oldest batch that send() has queued, a result for each statement that has columns. Later batches can be
  /// received even if this one throws the server's error.
  std::vector<Result> receive_batch(const Patience& patience);
  /// Starts a statement without waiting for it. If it fails, the next call does.
  void send_ahead(const std::string& statement, const Patience& patience);

  /// Runs statements in one round trip. Gives a result for each that has columns.
  std::vector<Result> run(const std::string& sql, const Patience& patience);
  /// Runs one query, and hands over its rows in the binary format as they come.
  void query(const std::string& sql, const std::vector<Parameter>& parameters, const Patience& patience,
             const std::function<void(const Result&)>& take);
  /// Runs statements that end in COPY TO STDOUT, and hands over each message.
  void copy_out(const std::string& sql, const Patience& patience, const std::function<void(std::string_view)>& take);
  /// Runs statements that end in COPY FROM STDIN. Then call copy_in() for each part of the data, and end_copy_in().
  void begin_copy_in(const std::string& sql, const Patience& patience);
  void copy_in(std::string_view data, const Patience& patience);
  void end_copy_in(const Patience& patience);

  /// Cancels the statement that is running, if any, and drops its results and what is deferred.
  void abandon(const Patience& patience);

 private:
  struct SentBatch {
    enum class State : uint8_t { Wanted, SentAhead, Failed };
    State state;
    Clock::time_point time;
  };

  void connect(const Patience& patience);
  /// Enters pipeline mode, and queues the deferred statements and these.
  void enqueue(const Statements& statements);
  void end_batch(SentBatch::State state);
  /// The next result of the oldest batch. It holds null at the batch's end. Throws errors.
  Result next_of_batch(const Patience& patience);
  void skip_unwanted_batches(const Patience& patience);
  void require(bool success) const;
  void flush(const Patience& patience);
  void wait_for_input(const Patience& patience);
  /// The next result, also an error. It holds null after the last.
  Result receive(const Patience& patience);
  /// The results up to the last, or up to the start of a COPY. Throws the first error.
  std::vector<Result> collect(const Patience& patience);
  void widen_input_buffer();
  void request_cancel(const Patience& patience);
  /// Drops what has arrived, and tells whether that was the end.
  bool discard_input();

  const Source* source_;
  Waiter waiter_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
  Clock::time_point connect_deadline_;
  Link link_;
  Statements deferred_;
  std::deque<SentBatch> batches_;
  bool widened_ = false;
  int64_t changed_rows_ = 0;
};

}  // namespace dalang::postgres
