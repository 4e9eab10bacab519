// What a context remembers of a file from one job to the next.
#pragma once

#include <mutex>

#include "dalang/platform/catalog.h"

namespace dalang::sqlite {

/// A text that changes with every write to the database, and when another file takes its place. Nothing where that
/// cannot be promised: just after a write, and while the write-ahead log has content.
std::optional<std::string> database_version(const std::string& path);

/// Holds the tables and statistics of one version. Many threads may use it.
class FileCache {
 public:
  /// Each gives what it has for `version`, or else what `read` gives. Without a version, nothing is kept.
  TablePtr table(const std::optional<std::string>& version, const std::string& name,
                 const std::function<TablePtr()>& read);
  TableStatistics statistics(const std::optional<std::string>& version, const TableUse& use,
                             const std::function<TableStatistics()>& read);

 private:
  template <class Key, class Entry>
  Entry find(std::map<Key, Entry>& entries, const std::optional<std::string>& version, const Key& key,
             const std::function<Entry()>& read);

  std::mutex mutex_;
  std::string version_;
  std::map<std::string, TablePtr> tables_;
  std::map<std::pair<std::string, std::vector<size_t>>, TableStatistics> statistics_;
};

}  // namespace dalang::sqlite
