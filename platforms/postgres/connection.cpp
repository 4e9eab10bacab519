#include "connection.h"

#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <charconv>
#include <thread>
#include <utility>

#include "address.h"
#include "dalang/error.h"
#include "dalang/text.h"
#include "errors.h"

namespace dalang::postgres {
namespace {

using namespace std::chrono_literals;

constexpr double kLongestLocalTripMs = 1;
constexpr int kChunkRows = 1024;
constexpr size_t kLongCopyBytes = 1 << 20;
/// The server sends 8 kB at a time. A reader that wakes for each takes more time from it than one that lets them pile
/// up.
constexpr auto kNap = 500us;
/// Input that TLS has decrypted already does not wake poll(), so no wait for input is longer.
constexpr auto kLongestWait = 100ms;
/// A request to cancel is lost if it overtakes its statement.
constexpr auto kCancelAgainAfter = 250ms;

using CopyData = std::unique_ptr<char, decltype([](char* data) { PQfreemem(data); })>;

template <class T>
T parse(std::string_view text) {
  T number{};
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// libpq applies its own connect_timeout, from the URL or the environment, only to calls that block.
std::chrono::milliseconds connect_timeout(PGconn* connection, const Source& source) {
  const auto options = options_in(PQconninfo(connection));
  const auto own = options.find("connect_timeout");
  return own != options.end() ? std::chrono::seconds(parse<int>(own->second)) : source.connect_timeout;
}

int events_for(PostgresPollingStatusType status) { return status == PGRES_POLLING_READING ? POLLIN : POLLOUT; }

bool is_pending(PostgresPollingStatusType status) {
  return status == PGRES_POLLING_READING || status == PGRES_POLLING_WRITING;
}

}  // namespace

int64_t Result::integer(int row, int column) const { return parse<int64_t>(bytes(row, column)); }
double Result::real(int row, int column) const { return parse<double>(bytes(row, column)); }

Connection::Connection(const Source& source) : source_(&source) {
  check_url(source);
  // The URL overrides what comes before it, and not what follows.
  const std::array<const char*, 4> keys{"fallback_application_name", "dbname", "client_encoding", nullptr};
  const std::array<const char*, 4> values{"dalang", source.url.c_str(), "UTF8", nullptr};
  connection_.reset(PQconnectStartParams(keys.data(), values.data(), /*expand_dbname=*/1));
  if (!connection_) throw std::bad_alloc();
  PQsetNoticeProcessor(connection_.get(), [](void*, const char*) {}, nullptr);

  connect_deadline_ = Patience::up_to(connect_timeout(connection_.get(), source)).deadline;
  connect(patience_to_connect());
  require(PQsetnonblocking(connection_.get(), 1) == 0);
}

Connection::Connection(const Source& source, const std::string& setup) : Connection(source) {
  run(setup, patience_to_connect());
}

void Connection::connect(const Patience& patience) {
  PGconn* connection = connection_.get();
  auto status = PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  // Of the waits for input, only a socket's first is sure to span a round trip.
  std::optional<Clock::time_point> first_request;
  while (is_pending(status)) {
    if (!waiter_.wait(PQsocket(connection), events_for(status), patience)) throw_connect_timeout(*source_);
    if (PQstatus(connection) == CONNECTION_STARTED || PQstatus(connection) == CONNECTION_MADE) {
      link_ = Link(PQsocket(connection));
      first_request = Clock::now();
    } else if (status == PGRES_POLLING_READING && first_request) {
      link_.note_exchange(*std::exchange(first_request, std::nullopt));
    }
    status = PQconnectPoll(connection);
  }
  if (status != PGRES_POLLING_OK) throw_connect_failure(*source_, *connection_);
}

Server Connection::describe() const {
  PGconn* connection = connection_.get();
  const char* encoding = PQparameterStatus(connection, "server_encoding");
  const std::string_view address = PQhostaddr(connection);
  const bool is_loopback = address.empty() || address.starts_with("127.") || address == "::1";
  return {
      .version = PQserverVersion(connection),
      .is_utf8 = encoding != nullptr && std::string_view(encoding) == "UTF8",
      .is_local = is_loopback && link_.round_trip_ms() < kLongestLocalTripMs,
      .summary = printable(fmt::format("database {} as {}{}", quote_name(PQdb(connection)),
                                       quote_name(PQuser(connection)), PQsslInUse(connection) != 0 ? " over TLS" : "")),
      .round_trip_ms = link_.round_trip_ms()};
}

std::map<std::string, std::string> Connection::options() const {
  PGconn* connection = connection_.get();
  std::map<std::string, std::string> options = options_in(PQconninfo(connection));
  options["host"] = PQhost(connection);
  options["port"] = PQport(connection);
  options["password"] = PQpass(connection);
  if (options.contains("hostaddr")) options["hostaddr"] = PQhostaddr(connection);
  std::string& mode = options["sslmode"];
  if (PQsslInUse(connection) != 0 && (mode == "allow" || mode == "prefer")) mode = "require";
  if (PQgssEncInUse(connection) != 0) options["gssencmode"] = "require";
  std::erase_if(options, [](const auto& option) { return option.second.empty(); });
  return options;
}

void Connection::require(bool success) const {
  if (!success) throw_lost_connection(*source_, PQerrorMessage(connection_.get()));
}

void Connection::flush(const Patience& patience) {
  while (const int state = PQflush(connection_.get())) {
    require(state > 0);
    // The server may read no more until we have read what it sent.
    if (!waiter_.wait(PQsocket(connection_.get()), POLLIN | POLLOUT, patience)) throw_connect_timeout(*source_);
    require(PQconsumeInput(connection_.get()) != 0);
  }
}

void Connection::wait_for_input(const Patience& patience) {
  const auto now = Clock::now();
  if (now >= patience.deadline) throw_connect_timeout(*source_);
  waiter_.wait(PQsocket(connection_.get()), POLLIN, {patience.stop, std::min(patience.deadline, now + kLongestWait)});
  require(PQconsumeInput(connection_.get()) != 0);
}

Result Connection::receive(const Patience& patience) {
  flush(patience);
  while (PQisBusy(connection_.get()) != 0) wait_for_input(patience);
  PGresult* result = PQgetResult(connection_.get());
  if (PQresultStatus(result) == PGRES_COMMAND_OK) changed_rows_ = parse<int64_t>(PQcmdTuples(result));
  return Result(result);
}

std::vector<Result> Connection::collect(const Patience& patience) {
  std::vector<Result> results;
  for (Result result = receive(patience); result.get() != nullptr; result = receive(patience)) {
    const auto status = PQresultStatus(result.get());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) break;
    if (status == PGRES_TUPLES_OK) {
      results.push_back(std::move(result));
    } else if (status != PGRES_COMMAND_OK) {
      throw_statement_failure(*source_, *result.get());
    }
  }
  return results;
}

std::vector<Result> Connection::run(const std::string& sql, const Patience& patience) {
  if (patience.stop.stop_requested()) throw Cancelled();
  // A pipeline takes neither COPY nor several statements in one text.
  skip_unwanted_batches(patience);
  require(PQexitPipelineMode(connection_.get()) != 0);
  Statements statements = std::exchange(deferred_, {});
  statements.push_back(sql);
  require(PQsendQuery(connection_.get(), join(statements, ";").c_str()) != 0);
  return collect(patience);
}

void Connection::enqueue(const Statements& statements) {
  require(PQenterPipelineMode(connection_.get()) != 0);
  for (const Statements& part : {std::exchange(deferred_, {}), statements}) {
    for (const auto& sql : part) {
      require(PQsendQueryParams(connection_.get(), sql.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0) != 0);
    }
  }
}

void Connection::end_batch(SentBatch::State state) {
  batches_.push_back({state, Clock::now()});
  require(PQsendPipelineSync(connection_.get()) != 0);
}

void Connection::send(const Statements& statements) {
  enqueue(statements);
  end_batch(SentBatch::State::Wanted);
}

void Connection::send_ahead(const std::string& statement, const Patience& patience) {
  enqueue({statement});
  end_batch(SentBatch::State::SentAhead);
  flush(patience);
}

Result Connection::next_of_batch(const Patience& patience) {
  while (true) {
    Result result = receive(patience);
    if (result.get() == nullptr) {
      require(PQstatus(connection_.get()) == CONNECTION_OK);
      continue;
    }
    const auto status = PQresultStatus(result.get());
    if (status == PGRES_PIPELINE_SYNC) {
      link_.note_exchange(batches_.front().time);
      batches_.pop_front();
      return Result(nullptr);
    }
    if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE) return result;
    batches_.front().state = SentBatch::State::Failed;
    throw_statement_failure(*source_, *result.get());
  }
}

void Connection::skip_unwanted_batches(const Patience& patience) {
  while (!batches_.empty() && batches_.front().state != SentBatch::State::Wanted) next_of_batch(patience);
}

std::vector<Result> Connection::receive_batch(const Patience& patience) {
  if (patience.stop.stop_requested()) throw Cancelled();
  skip_unwanted_batches(patience);
  std::vector<Result> results;
  for (Result result = next_of_batch(patience); result.get() != nullptr; result = next_of_batch(patience)) {
    if (PQresultStatus(result.get()) == PGRES_TUPLES_OK) results.push_back(std::move(result));
  }
  return results;
}

void Connection::query(const std::string& sql, const std::vector<Parameter>& parameters, const Patience& patience,
                       const std::function<void(const Result&)>& take) {
  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const auto& parameter : parameters) {
    types.push_back(parameter.type);
    values.push_back(parameter.bytes.data());
    lengths.push_back(static_cast<int>(parameter.bytes.size()));
  }
  constexpr int kBinary = 1;
  const std::vector<int> formats(parameters.size(), kBinary);
  if (patience.stop.stop_requested()) throw Cancelled();
  const size_t before = deferred_.size();
  enqueue({});
  require(PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(parameters.size()), types.data(),
                            values.data(), lengths.data(), formats.data(), kBinary) != 0);
  end_batch(SentBatch::State::Wanted);
  skip_unwanted_batches(patience);
  for (size_t i = 0; i < before; ++i) {
    next_of_batch(patience);
    receive(patience);  // The null that ends a statement's results.
  }
  require(PQsetChunkedRowsMode(connection_.get(), kChunkRows) != 0);
  for (Result rows = next_of_batch(patience); rows.get() != nullptr; rows = next_of_batch(patience)) take(rows);
}

/// libpq reads as much as its buffer has room for, and grows that only when it is asked to read while it is full.
void Connection::widen_input_buffer() {
  constexpr int kDoublings = 5;
  if (std::exchange(widened_, true)) return;
  std::this_thread::sleep_for(4 * kNap);
  for (int i = 0; i < kDoublings; ++i) require(PQconsumeInput(connection_.get()) != 0);
}

void Connection::copy_out(const std::string& sql, const Patience& patience,
                          const std::function<void(std::string_view)>& take) {
  run(sql, patience);
  size_t received = 0;
  for (int empty_reads = 0;;) {
    char* data = nullptr;
    const int size = PQgetCopyData(connection_.get(), &data, /*async=*/1);
    if (size > 0) {
      const CopyData owned(data);
      take({data, static_cast<size_t>(size)});
      received += size;
      empty_reads = 0;
      continue;
    }
    if (size == -1) break;
    require(size == 0);
    if (patience.stop.stop_requested()) throw Cancelled();
    if (received < kLongCopyBytes || ++empty_reads > 2) {
      wait_for_input(patience);
      continue;
    }
    widen_input_buffer();
    if (empty_reads == 2) std::this_thread::sleep_for(kNap);
    require(PQconsumeInput(connection_.get()) != 0);
  }
  collect(patience);
}

void Connection::begin_copy_in(const std::string& sql, const Patience& patience) { run(sql, patience); }

void Connection::copy_in(std::string_view data, const Patience& patience) {
  if (patience.stop.stop_requested()) throw Cancelled();
  require(PQputCopyData(connection_.get(), data.data(), static_cast<int>(data.size())) == 1);
  flush(patience);
}

void Connection::end_copy_in(const Patience& patience) {
  require(PQputCopyEnd(connection_.get(), nullptr) == 1);
  collect(patience);
}

void Connection::request_cancel(const Patience& patience) {
  const std::unique_ptr<PGcancelConn, decltype(&PQcancelFinish)> request(PQcancelCreate(connection_.get()),
                                                                         PQcancelFinish);
  auto status = PQcancelStart(request.get()) != 0 ? PGRES_POLLING_WRITING : PGRES_POLLING_FAILED;
  while (is_pending(status)) {
    // A request that is still on its way could hit the next statement, so the connection is given up.
    if (!waiter_.wait(PQcancelSocket(request.get()), events_for(status), patience)) throw_connect_timeout(*source_);
    status = PQcancelPoll(request.get());
  }
}

bool Connection::discard_input() {
  PGconn* connection = connection_.get();
  while (PQisBusy(connection) == 0) {
    const Result result(PQgetResult(connection));
    if (result.get() == nullptr) {
      if (batches_.empty()) return true;
      require(PQstatus(connection) == CONNECTION_OK);
      continue;
    }
    const auto status = PQresultStatus(result.get());
    if (status == PGRES_PIPELINE_SYNC) batches_.pop_front();
    if (status == PGRES_COPY_IN) require(PQputCopyEnd(connection, "cancelled") == 1);
    if (status != PGRES_COPY_OUT) continue;
    int size = 0;
    for (char* data = nullptr; (size = PQgetCopyData(connection, &data, /*async=*/1)) > 0;) PQfreemem(data);
    if (size == 0) return false;
    require(size == -1);
  }
  return false;
}

void Connection::abandon(const Patience& patience) {
  deferred_.clear();
  require(PQstatus(connection_.get()) == CONNECTION_OK);
  // The others end by themselves, and the next call skips them.
  const auto is_wanted = [](const SentBatch& batch) { return batch.state == SentBatch::State::Wanted; };
  if (!batches_.empty() && std::ranges::none_of(batches_, is_wanted)) return;
  for (auto next_request = Clock::now(); !discard_input();) {
    if (Clock::now() >= next_request) {
      request_cancel(patience);
      next_request = Clock::now() + kCancelAgainAfter;
    }
    flush(patience);
    wait_for_input(patience);
  }
}

}  // namespace dalang::postgres
