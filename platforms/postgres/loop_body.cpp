// The tables are written at the transaction's top level, where they were made. Only there does TRUNCATE reuse a
// table's file. Anywhere else each iteration would leave a file, a lock or a subtransaction behind until the job ends.
#include "loop_body.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "inputs.h"

namespace dalang::postgres {
namespace {

/// The server scales its estimates by a table's size, so a table is analyzed again only when it has grown this much.
constexpr int64_t kGrowthToAnalyze = 2;

/// Ends early, and does not throw, when the stage is stopped or its input fails.
class QuietReader final : public BatchReader {
 public:
  QuietReader(BatchReader& reader, std::stop_token stop) : reader_(reader), stop_(std::move(stop)) {}

  std::optional<Batch> next() override {
    try {
      if (stop_.stop_requested()) throw Cancelled();
      return reader_.next();
    } catch (...) {
      failure = std::current_exception();
      return std::nullopt;
    }
  }

  std::exception_ptr failure;

 private:
  BatchReader& reader_;
  std::stop_token stop_;
};

}  // namespace

LoopBody::LoopBody(const Fragment& fragment, size_t number, const PostgresDialect& dialect, Pool& pool)
    : fragment_(with_channels_taken(fragment, dialect.source(), dialect.server())),
      dialect_(dialect),
      source_(dialect.source()),
      pool_(pool),
      table_prefix_(fmt::format("{}loop_{}_", kInputTablePrefix, number)),
      versions_(fragment.inputs.size()) {}

void LoopBody::run(StageIo& io) {
  for (size_t slot = 0; slot < versions_.size(); ++slot) {
    if (versions_[slot] != 0 && io.unchanged.at(slot)) continue;
    ++versions_[slot];
    held_.erase(slot);
  }
  for (size_t slot = 0; slot < versions_.size(); ++slot) {
    if (fragment_.inputs[slot].channel != arrays_channel(source_) || held_.contains(slot)) continue;
    held_.emplace(slot, hold_input(fragment_, slot, *io.inputs[slot], source_));
  }
  const Lease lease = pool_.for_loop_body(io.stop, last_connection_);
  last_connection_ = &*lease;
  refresh_tables(io, *lease);
  run_query(fragment_, dialect_, {.inputs = &held_, .table_prefix = table_prefix_}, *lease, io);
}

void LoopBody::refresh_tables(StageIo& io, Connection& connection) {
  for (size_t slot = 0; slot < versions_.size(); ++slot) {
    if (fragment_.inputs[slot].channel == arrays_channel(source_)) continue;
    const auto& tables = tables_[&connection];
    if (!tables.contains(slot) || tables.at(slot).version != versions_[slot]) refill(slot, io, connection);
  }
}

void LoopBody::refill(size_t slot, StageIo& io, Connection& connection) {
  // Cancelling a statement at the top level would end the transaction. Other stages may still need it unless the whole
  // job ends, so a stage that is stopped only cuts its rows short.
  const Patience patience{source_.stop};
  QuietReader reader(*io.inputs[slot], io.stop);
  const FragmentInput& input = fragment_.inputs[slot];
  const std::string name = table_prefix_ + std::to_string(slot);
  const bool exists = tables_[&connection].contains(slot);
  const std::string prepare = exists ? "TRUNCATE " + name : create_table_sql(name, input);
  const int64_t rows =
      copy_into(name, fmt::format("{}; {}", kLeaveSavepoint, prepare), input, reader, connection, source_, patience);

  Table& table = tables_[&connection][slot];
  table.version = reader.failure ? 0 : versions_[slot];
  const bool analyzes = !reader.failure && rows > kGrowthToAnalyze * table.analyzed_rows;
  if (analyzes) table.analyzed_rows = rows;
  connection.run(analyzes ? fmt::format("{}; {}", join(analyze_sql(name), "; "), kSetSavepoint) : kSetSavepoint,
                 patience);
  if (reader.failure) std::rethrow_exception(reader.failure);
}

void LoopBody::drop_tables(Connection& connection, const Patience& patience) const {
  const auto tables = tables_.find(&connection);
  if (tables == tables_.end() || tables->second.empty()) return;
  std::string sql = kLeaveSavepoint;
  // A dropped table keeps its file until the transaction ends.
  for (const auto& [slot, table] : tables->second) {
    sql += fmt::format("; TRUNCATE {0}{1}; DROP TABLE {0}{1}", table_prefix_, slot);
  }
  connection.run(fmt::format("{}; {}", sql, kSetSavepoint), patience);
}

}  // namespace dalang::postgres
