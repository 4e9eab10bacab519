#include "left_query.h"

#include <fmt/format.h>

#include "dalang/text.h"
#include "direct_costs.h"
#include "direct_values.h"
#include "errors.h"
#include "planner_advice.h"
#include "split_scan.h"

namespace dalang::postgres {
namespace {

/// It has exact epochs, scans by ranges, and a postgres_fdw that closes its connections.
constexpr int kFirstVersionForDirectAccess = 140'000;

class SharedRead final : public JdbcRead {
 public:
  SharedRead(const Source& source, ReadTurns& turns, const LateCount& count, const std::stop_token& stop)
      : source_(source), turns_(turns), count_(count) {
    turns_.take(stop);
  }
  ~SharedRead() override {
    // A task that waits for the server does not notice that it was killed.
    if (!is_finished_) clean_up_aside(source_, end_sessions_sql(application));
    turns_.give_back();
  }
  SharedRead(const SharedRead&) = delete;
  SharedRead& operator=(const SharedRead&) = delete;

  void finish(std::optional<int64_t> rows) override {
    is_finished_ = true;
    count_.note(rows);
  }

  const std::string application = "dalang_jdbc_" + random_token();

 private:
  const Source& source_;
  ReadTurns& turns_;
  const LateCount& count_;
  bool is_finished_ = false;
};

class SharedQuery final : public JdbcQuery {
 public:
  SharedQuery(LeftFragment left, std::optional<ScanRanges> ranges, std::string snapshot, ReadTurns& turns)
      : left_(std::move(left)), ranges_(std::move(ranges)), snapshot_(std::move(snapshot)), turns_(turns) {}

  void fetch(BatchSink& sink, const std::stop_token& stop) const override { left_.fetch(sink, stop); }
  std::optional<int64_t> rows() const override { return count_.get(); }

  std::unique_ptr<JdbcRead> open(const std::string& engine, const std::stop_token& stop) const override {
    const Source& source = left_.dialect.source();
    require_direct_access(source, left_.dialect.server());
    auto read = std::make_unique<SharedRead>(source, turns_, count_, stop);
    read->login = left_.login.for_jdbc(engine, read->application, false);
    read->setup = join(setup(), "; ");
    // The server drops all branches but one while it plans, whatever is in them.
    std::vector<std::string> branches;
    for (const auto& restriction : ranges_ ? ranges_->restrictions : Restrictions(1)) {
      const Query query = write_query(left_.fragment, left_.dialect, {.restriction = restriction, .is_subquery = true});
      read->parts.push_back(fmt::format("part = {}", branches.size()));
      branches.push_back(checked_rows_sql(query, DirectForm::Jdbc, fmt::format("{} AS part", branches.size())));
    }
    read->query = join(branches, " UNION ALL ");
    return read;
  }

 private:
  using Restrictions = decltype(ScanRanges::restrictions);

  /// Only the very database that exported the snapshot can import it, so a wrong address cannot give wrong rows.
  Statements setup() const {
    Statements statements = set_up_transaction(
        {"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "SET TRANSACTION SNAPSHOT " + quote_text(snapshot_)},
        left_.dialect.source());
    statements.insert(statements.end(), {kWatchClient, kNoJit});
    if (ranges_) statements.insert(statements.end(), ranges_->settings.begin(), ranges_->settings.end());
    return statements;
  }

  const LeftFragment left_;
  const std::optional<ScanRanges> ranges_;
  const std::string snapshot_;
  ReadTurns& turns_;
  LateCount count_;
};

/// Both the lock and the snapshot last until the job ends.
std::string export_snapshot(const std::optional<ScanRanges>& ranges, Connection& connection, const Source& source,
                            StageIo& io) {
  if (ranges) connection.run(ranges->lock, {io.stop});
  try {
    // Only the top level of a transaction can export. Cancelling a statement there would end it for all stages.
    const std::string sql = fmt::format("{}; SELECT pg_export_snapshot(); {}", kLeaveSavepoint, kSetSavepoint);
    return std::string(connection.run(sql, {source.stop}).at(0).bytes(0, 0));
  } catch (const TransientError&) {
    throw;
  } catch (const SourceError& error) {
    const std::string reason =
        fmt::format("The rows of {} pass through this process, because it cannot share its snapshot: {}",
                    quote_name(source.name), error.what());
    if (io.remark) io.remark(reason);
    throw Declined(source.name, feature::kSharedSnapshot, reason);
  }
}

ForeignQuery::Witness witness_of(Connection& connection, const Patience& patience) {
  const auto results =
      connection.run("SELECT pid, datid, backend_start FROM pg_stat_get_activity(pg_backend_pid())", patience);
  const Result& row = results.at(0);
  return {row.integer(0, 0), row.integer(0, 1), std::string(row.bytes(0, 2))};
}

}  // namespace

void ReadTurns::take(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!given_back_.wait(lock, stop, [&] { return !is_taken_; })) throw Cancelled();
  is_taken_ = true;
}

void ReadTurns::give_back() {
  const std::lock_guard lock(mutex_);
  is_taken_ = false;
  given_back_.notify_all();
}

void LeftFragment::fetch(BatchSink& sink, const std::stop_token& stop) const {
  StageIo io{.output = sink, .stop = stop};
  const HeldInputs none;
  run_query(fragment, dialect, {.inputs = &none}, *pool.for_stage(stop), io);
}

bool is_left(const Fragment& fragment, const Source& source) {
  return fragment.inputs.empty() && !fragment.repeated &&
         (fragment.output == foreign_channel(source) || fragment.output == jdbc_channel(source));
}

std::shared_ptr<const RemoteRows> leave_query(const Fragment& fragment, StageIo& io, const PostgresDialect& dialect,
                                              Pool& pool, ReadTurns& turns) {
  const Source& source = dialect.source();
  const Lease lease = pool.for_stage(io.stop);
  LeftFragment left{fragment, dialect, pool, GuestLogin(*lease, source)};
  if (fragment.output == foreign_channel(source)) {
    return std::make_shared<ForeignQuery>(std::move(left), witness_of(*lease, {io.stop}));
  }
  auto ranges = scan_ranges(fragment, dialect, pool.unopened());
  std::string snapshot = export_snapshot(ranges, *lease, source, io);
  return std::make_shared<SharedQuery>(std::move(left), std::move(ranges), std::move(snapshot), turns);
}

void require_direct_access(const Source& source, const Server& server) {
  if (!server.is_utf8) throw SourceError(fmt::format("the encoding of {} is not UTF8.", quote_name(source.name)));
  if (server.version < kFirstVersionForDirectAccess) {
    throw SourceError(
        fmt::format("{} is older than PostgreSQL {}.", quote_name(source.name), kFirstVersionForDirectAccess / 10'000));
  }
}

}  // namespace dalang::postgres
