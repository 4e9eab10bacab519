#include "transaction.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "dalang/text.h"
#include "dalang/timed_stop.h"
#include "errors.h"

namespace dalang::mysql {
namespace {

/// The rest of the name is the time, in seconds, and a random number, each as 16 hexadecimal digits.
constexpr std::string_view kStagedPrefix = "dalang_staged_";
constexpr size_t kDigits = 16;
/// A table's owner holds a lock of its name. But the servers of a cluster do not share those, so it must be old too.
constexpr std::chrono::hours kAbandonedAfter{24};
constexpr std::chrono::seconds kCleanUpTime{10};

int64_t seconds_now() {
  return std::chrono::duration_cast<std::chrono::seconds>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace

bool is_staged_name(const std::string& name) {
  return name.starts_with(kStagedPrefix) && name.size() == kStagedPrefix.size() + 2 * kDigits &&
         name.find_first_not_of("0123456789abcdef", kStagedPrefix.size()) == std::string::npos;
}

MysqlTransaction::MysqlTransaction(Source source)
    : source_(std::move(source)), link_(std::make_unique<Link>(source_, Link::Use::ManyJobs)) {}

MysqlTransaction::~MysqlTransaction() {
  // Closing the connection undoes what is not committed, and frees the tables.
  link_.reset();
  if (own_tables_.empty()) return;
  std::vector<std::string> names;
  for (const TablePath& table : own_tables_) names.push_back(table.sql());
  try {
    const TimedStop stop(kCleanUpTime, {});
    schema_connection_.reset();
    Connection(source_, stop.token()).query("DROP TABLE IF EXISTS " + join(names, ", "), stop.token());
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a later write drops them
  }
}

TablePath MysqlTransaction::place_of(const TablePath& path) const {
  const auto binding = bindings_.find(path);
  return binding != bindings_.end() ? binding->second.staged.value_or(path) : path;
}

void MysqlTransaction::amend_names(const std::string& database, std::vector<std::string>& names) const {
  for (const auto& [path, binding] : bindings_) {
    if (path.database != database) continue;
    std::erase(names, path.name);
    if (binding.staged) names.push_back(path.name);
  }
}

TablePath MysqlTransaction::new_name(const std::string& database, const std::stop_token& stop) {
  std::random_device random;
  const TablePath path{database,
                       fmt::format("{}{:016x}{:08x}{:08x}", kStagedPrefix, seconds_now(), random(), random())};
  link_->connection(stop).query(fmt::format("DO GET_LOCK('{}', 0)", path.name), stop);
  return own_tables_.emplace_back(path);
}

/// A process that is killed leaves its staged tables behind.
void MysqlTransaction::drop_abandoned(const std::string& database, const std::stop_token& stop) {
  const std::string listing = fmt::format("SHOW TABLES FROM {} LIKE '{}%'", quote_name(database), kStagedPrefix);
  for (const TextRow& row : schema_connection_->query(listing, stop)) {
    const std::string name = row.at(0).value_or("");
    if (!is_staged_name(name)) continue;
    const auto made = std::stoull(name.substr(kStagedPrefix.size(), kDigits), nullptr, 16);
    if (made > static_cast<uint64_t>(seconds_now() - std::chrono::seconds(kAbandonedAfter).count())) continue;
    if (schema_connection_->query(fmt::format("SELECT IS_FREE_LOCK('{}')", name), stop).at(0).at(0) != "1") continue;
    schema_connection_->query("DROP TABLE IF EXISTS " + TablePath{database, name}.sql(), stop);
  }
}

TablePath MysqlTransaction::stage_table(const std::string& database, const std::string& definition,
                                        const std::stop_token& stop) {
  if (!schema_connection_) schema_connection_ = std::make_unique<Connection>(source_, stop);
  drop_abandoned(database, stop);
  const TablePath path = new_name(database, stop);
  schema_connection_->query(fmt::format("CREATE TABLE {} {}", path.sql(), definition), stop);
  return path;
}

void MysqlTransaction::rebind(const TablePath& path, bool exists, std::optional<TablePath> staged) {
  bindings_.try_emplace(path, Binding{.existed = exists}).first->second.staged = std::move(staged);
  has_written_ = true;
}

void MysqlTransaction::note_write(const MysqlTable& table) {
  has_written_ = true;
  has_changed_rows_ |= table.stored_at == table.path;
}

void MysqlTransaction::rename_tables() {
  std::vector<std::string> renames;
  for (const auto& [path, binding] : bindings_) {
    if (binding.existed) renames.push_back(path.sql() + " TO " + new_name(path.database, {}).sql());
    if (binding.staged) renames.push_back(binding.staged->sql() + " TO " + path.sql());
  }
  if (renames.empty()) return;
  link_->connection({}).query("RENAME TABLE " + join(renames, ", "), {});
  for (const auto& [path, binding] : bindings_) {
    if (binding.staged) std::erase(own_tables_, *binding.staged);
  }
}

void MysqlTransaction::commit() {
  if (!has_written_) return;
  const std::string source = quote_name(source_.name);
  bool has_committed = false;
  try {
    link_->connection({}).query("COMMIT", {});
    has_committed = true;
    rename_tables();
  } catch (const ConnectionLost&) {
    throw SourceError(fmt::format(
        "lost the connection to source {} during the commit, so it is unknown whether the writes took effect. Look at "
        "the tables before you run the job again.",
        source));
  } catch (const SourceError& error) {
    if (!has_committed || !has_changed_rows_) throw;
    throw SourceError(
        fmt::format("source {} kept the changes to the rows of its tables, but made, replaced and dropped "
                    "none: {}",
                    source, error.what()));
  }
  has_written_ = false;
  bindings_.clear();
}

}  // namespace dalang::mysql
