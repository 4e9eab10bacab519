// A digest of the run log: a hash table in a file of a fixed size, so that a job reads only what it asks about.
#pragma once

#include <set>
#include <unordered_map>

#include "learning/experience.h"
#include "learning/private_file.h"

namespace dalang {

/// Reading needs no lock: a bucket that is being written fails its checksum, and counts as empty.
class RunIndex {
 public:
  struct Summary {
    uint64_t salt = 0;
    FileState log;               ///< When the index had all of it.
    int64_t timed_runs = 0;      ///< Those with stage timings,
    int64_t timed_runs_fit = 0;  ///< and how many there were at the last fit.
  };

  /// Nothing if it is missing, damaged or of another version. It can then be made again from the log.
  static std::optional<RunIndex> open(const std::filesystem::path& path, PrivateFile::Mode mode);
  /// An empty one of at most so many bytes, which replaces the file when it is saved.
  static RunIndex draft(const std::filesystem::path& path, int64_t bytes);

  /// Whether it is as large as draft() would make it.
  bool is_sized_for(int64_t bytes) const;
  /// Whether a bucket was found damaged.
  bool is_damaged() const { return damaged_; }

  std::optional<Experience> find(uint64_t key, int64_t now);
  void add(const RunRecord& run);
  void save();

  Summary summary;

 private:
  struct Bucket {
    std::array<Experience, 10> entries{};
    uint64_t checksum = 0;
  };
  struct Header;

  RunIndex(PrivateFile file, int64_t buckets) : file_(std::move(file)), bucket_count_(buckets) {}
  static int64_t offset_of(int64_t bucket);
  static int64_t buckets_in(int64_t bytes);
  int64_t bucket_of(uint64_t key) const { return static_cast<int64_t>(key % static_cast<uint64_t>(bucket_count_)); }
  Bucket& load(int64_t bucket);

  PrivateFile file_;
  int64_t bucket_count_;
  bool is_draft_ = false;
  bool damaged_ = false;
  std::unordered_map<int64_t, Bucket> loaded_;
  std::set<int64_t> changed_;
};

}  // namespace dalang
