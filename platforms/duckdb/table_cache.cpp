#include "table_cache.h"

#include "dalang/platform/file_version.h"

namespace dalang::duck {
namespace {

constexpr size_t kMostTables = 256;

std::optional<std::string> version_of(const std::vector<DataFile>& files) {
  std::string all;
  for (const DataFile& file : files) {
    const auto version = file_version(file.path);
    if (!version) return std::nullopt;
    all += file.path.string() + '\0' + *version + '\0';
  }
  return all;
}

}  // namespace

TablePtr TableCache::open(const std::string& name, const fs::path& path, const CsvOptions& csv, JobDatabase& job) {
  std::vector<DataFile> files = resolve_path(path, job);
  const Format format = files[0].format;
  // An Arrow table's input remembers a failed read, so it serves one job.
  std::optional<std::string> version = format != Format::Arrow ? version_of(files) : std::nullopt;
  std::unique_lock lock(mutex_);
  const auto known = tables_.find(name);
  const bool has_changed = known != tables_.end() && known->second.version != version;
  if (known != tables_.end() && !has_changed && known->second.csv == csv) return known->second.table;
  if (known != tables_.end()) tables_.erase(known);
  lock.unlock();

  // A copy can keep a file's size and time, and DuckDB would then read it by its old footer.
  if (format == Format::Parquet && (has_changed || !version)) stop_caching_footers(job.connection());
  TablePtr table = open_table(name, path, std::move(files), csv, job);
  if (!version) return table;
  lock.lock();
  if (tables_.size() >= kMostTables) tables_.clear();
  tables_[name] = {std::move(*version), csv, table};
  return table;
}

}  // namespace dalang::duck
