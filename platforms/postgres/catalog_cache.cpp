#include "catalog_cache.h"

#include <algorithm>
#include <cmath>

#include "dalang/platform/batch.h"
#include "dalang/text.h"

namespace dalang::postgres {
namespace {

constexpr size_t kMostTables = 256;
/// A standby, or a server before version 15, does not tell of every ANALYZE.
constexpr std::chrono::minutes kLongestAge{10};
/// The share of a table's size or rows that may change. Autovacuum allows as much.
constexpr double kTolerance = 0.1;

}  // namespace

bool CatalogCache::Entry::holds_for(const PostgresTable& table, const TableState& now) const {
  const double rows = known.sampled_rows ? known.sampled_rows->expected : state.counted_rows;
  return Clock::now() - time < kLongestAge && definition == table.definition &&
         std::ranges::equal(types, table.fields, {}, {}, &Field::type) && now.file == state.file &&
         now.analyses == state.analyses && now.counted_rows == state.counted_rows &&
         now.counted_pages == state.counted_pages &&
         static_cast<double>(std::abs(now.bytes - state.bytes)) <= kTolerance * static_cast<double>(state.bytes) &&
         std::abs(now.changed_rows - state.changed_rows) <= kTolerance * std::max(rows, 0.0);
}

std::optional<KnownTable> CatalogCache::find(const PostgresTable& table, const TableState& state) const {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(table.oid);
  if (entry == entries_.end() || !entry->second.holds_for(table, state)) return std::nullopt;
  return entry->second.known;
}

void CatalogCache::add(const PostgresTable& table, const TableState& state, const KnownTable& known) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = entries_.find(table.oid); entry != entries_.end() && entry->second.holds_for(table, state)) {
    for (const auto& [field, column] : known.columns) {
      KnownColumn& kept = entry->second.known.columns[field];
      if (column.has_values || !kept.has_values) kept = column;
    }
    if (known.sampled_rows) entry->second.known.sampled_rows = known.sampled_rows;
    return;
  }
  entries_[table.oid] = {
      to_lower(table.relation), table.definition, types_of(table.fields), state, Clock::now(), known};
  if (entries_.size() > kMostTables) {
    entries_.erase(std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.time; }));
  }
}

bool CatalogCache::has(const std::string& relation) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(entries_, [&](const auto& entry) { return entry.second.relation == relation; });
}

Statements CatalogCache::type_queries(const std::set<std::string>& names) const {
  const std::lock_guard lock(mutex_);
  const auto found = type_queries_.find(names);
  return found != type_queries_.end() ? found->second : Statements{};
}

void CatalogCache::note_type_queries(const std::set<std::string>& names, const Statements& queries) {
  const std::lock_guard lock(mutex_);
  if (type_queries_.size() >= kMostTables) type_queries_.clear();
  type_queries_[names] = queries;
}

}  // namespace dalang::postgres
