// DuckDB's list of disabled optimizers. It has one for the whole database, and reads it without a lock whenever it
// plans a statement.
#pragma once

#include <mutex>
#include <shared_mutex>

#include "embedded/handles.h"

namespace dalang::embedded {

/// The first would scan an input twice, and a stream can be read only once. The second loses duplicate rows and mixes
/// up columns where row_number() is filtered above a join.
inline constexpr const char* kDisabledOptimizers = "window_self_join,top_n_window_elimination";

/// Held while DuckDB plans a statement: from preparing it until it is launched, which plans it again if it reads files.
class PlanningLock {
 public:
  /// With the usual optimizers.
  PlanningLock();
  /// Without the one for the order of joins, unless others keep planning for long. That costs only speed.
  /// `database` gets a connection for this alone, which nothing interrupts.
  explicit PlanningLock(duckdb_database database);
  PlanningLock(const PlanningLock&) = delete;
  PlanningLock& operator=(const PlanningLock&) = delete;
  ~PlanningLock();

 private:
  RawConnection connection_;
  std::shared_lock<std::shared_timed_mutex> shared_;
  std::unique_lock<std::shared_timed_mutex> alone_;
};

}  // namespace dalang::embedded
