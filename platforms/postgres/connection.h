// libpq, without a call that blocks.
#pragma once

#include <libpq-fe.h>

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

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

/// One thread uses it at a time. After a call that throws, only abandon() is of use.
class Connection {
 public:
  /// Connects and runs `setup`, both within the source's time-out.
  Connection(const Source& source, const std::string& setup);

  /// All but allows_temp_tables.
  Server describe() const;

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

  /// Cancels the statement that is running, if any, and drops its results.
  void abandon(const Patience& patience);

 private:
  void connect(const Patience& patience);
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

  const Source& source_;
  Waiter waiter_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
  bool widened_ = false;
};

}  // namespace dalang::postgres
