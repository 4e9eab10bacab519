#include "file_cache.h"

#include "dalang/platform/file_version.h"

namespace dalang::sqlite {
namespace {

constexpr size_t kMostEntries = 1000;

}  // namespace

// This never opens a file: closing it would release the locks that SQLite holds on it in this process.
std::optional<std::string> database_version(const std::string& path) {
  std::error_code error;
  const std::string real = std::filesystem::canonical(path, error).string();
  if (error) return std::nullopt;
  // A commit in the log takes effect some time after the last write to it.
  const auto logged = std::filesystem::file_size(real + "-wal", error);
  return !error && logged > 0 ? std::nullopt : file_version(real);
}

template <class Key, class Entry>
Entry FileCache::find(std::map<Key, Entry>& entries, const std::optional<std::string>& version, const Key& key,
                      const std::function<Entry()>& read) {
  if (!version) return read();
  std::unique_lock lock(mutex_);
  if (const auto known = entries.find(key); *version == version_ && known != entries.end()) return known->second;
  lock.unlock();
  Entry entry = read();
  lock.lock();
  if (*version != version_ || entries.size() >= kMostEntries) {
    tables_.clear();
    statistics_.clear();
    version_ = *version;
  }
  return entries[key] = std::move(entry);
}

TablePtr FileCache::table(const std::optional<std::string>& version, const std::string& name,
                          const std::function<TablePtr()>& read) {
  return find(tables_, version, name, read);
}

TableStatistics FileCache::statistics(const std::optional<std::string>& version, const TableUse& use,
                                      const std::function<TableStatistics()>& read) {
  return find(statistics_, version, std::pair(use.table->name, use.compared), read);
}

}  // namespace dalang::sqlite
