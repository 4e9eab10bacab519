// What the scans of one job have found, for its report.
#pragma once

#include <algorithm>
#include <map>
#include <mutex>

#include "dalang/output.h"
#include "dalang/report.h"

namespace DALANG_API dalang {

/// A line of a file that was left out.
struct RejectedRow {
  std::string file;
  int64_t line = 0;
  std::string text;
  std::string cause;
};

/// Many threads may use it. What it is told about a table replaces what it was told before, since a job may read a
/// file more than once.
class ReadLog {
 public:
  struct Entry {
    std::optional<int64_t> rows;  ///< Those that were taken, if the reader counted them.
    std::vector<RejectedRow> rejected;
    /// If set, the job writes the rejected rows there, also when there are none and when it fails.
    std::filesystem::path rejects_path;
    int64_t unlisted = 0;  ///< Further rejected rows, which were only counted.
  };

  void record(const std::string& table, Entry entry) {
    const std::scoped_lock lock(mutex_);
    entries_[table] = std::move(entry);
  }
  /// Gives a table another name in the report, as a call of a reader gets that of its files.
  void report_as(const std::string& table, std::string name) {
    const std::scoped_lock lock(mutex_);
    names_[table] = std::move(name);
  }
  /// A sentence for Report::remarks, such as which lines were taken for a title.
  void remark(std::string sentence) {
    const std::scoped_lock lock(mutex_);
    if (std::ranges::find(remarks_, sentence) == remarks_.end()) remarks_.push_back(std::move(sentence));
  }
  /// Takes back remarks that rested on a guess which has turned out wrong.
  void withdraw(const std::vector<std::string>& sentences) {
    const std::scoped_lock lock(mutex_);
    for (const std::string& sentence : sentences) std::erase(remarks_, sentence);
  }

  std::map<std::string, Entry> entries() const {
    const std::scoped_lock lock(mutex_);
    return entries_;
  }
  std::string reported_name(const std::string& table) const {
    const std::scoped_lock lock(mutex_);
    return names_.contains(table) ? names_.at(table) : table;
  }
  std::vector<std::string> remarks() const {
    const std::scoped_lock lock(mutex_);
    return remarks_;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::string> names_;
  std::vector<std::string> remarks_;
};

}  // namespace DALANG_API dalang
