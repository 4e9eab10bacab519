// The run log of a state directory, with its index and its model, as one job sees them. See docs/learning.md.
#pragma once

#include "learning/run_index.h"

namespace dalang {

/// It takes hashes without salt. Any process may use or remove the files at any time. It throws SourceError if they
/// cannot be used, or are from a newer dalang.
class RunLog {
 public:
  /// All its files together stay within `bytes`.
  RunLog(std::filesystem::path folder, int64_t bytes);

  /// Readies what follows, and repairs any damage. It makes no log where there is none.
  void open();
  std::optional<Experience> find(uint64_t key, int64_t now);
  bool has_stamp(const Experience& past, uint64_t stamp) const;
  const FittedCosts* fitted_costs(uint64_t platform) const;

  /// Also fits the model again, if that is due.
  void append(const RunRecord& run);

  /// Removes all its files.
  void remove();

  /// One for each repair.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  std::optional<RunIndex> current_index(PrivateFile::Mode mode) const;
  /// These need the lock.
  RunIndex rebuild();
  PrivateFile rewrite(const std::vector<std::string_view>& lines, int64_t room);
  void refit(const PrivateFile& log, int64_t now);
  /// False if it is damaged.
  bool read_model();

  std::filesystem::path folder_;
  int64_t index_bytes_;
  int64_t log_bytes_;
  std::optional<RunIndex> index_;
  std::vector<FittedCosts> model_;
  std::vector<std::string> warnings_;
};

}  // namespace dalang
