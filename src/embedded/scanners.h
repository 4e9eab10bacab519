// The table function through which embedded SQL reads the platforms' scanners.
#pragma once

#include <map>
#include <mutex>

#include "dalang/platform/scanner.h"
#include "embedded/handles.h"

namespace dalang::embedded {

struct RegisteredScanner;

/// The scanners of one database. Many threads may use it.
class Scanners {
 public:
  /// Registers the table function, which refers to this object.
  Scanners(duckdb_database database, int64_t threads);

  std::unique_ptr<ScannerHandle> add(EmbeddedScanner scanner);
  /// Null once the scanner's handle is gone.
  std::shared_ptr<RegisteredScanner> find(const std::string& key);
  void remove(const std::string& key);

  /// If DuckDB's `message` reports that a scanner threw, throws that very exception.
  void rethrow_failure(std::string_view message);

 private:
  duckdb_database database_;
  size_t threads_;
  std::mutex mutex_;
  int64_t last_id_ = 0;
  std::map<std::string, std::shared_ptr<RegisteredScanner>> scanners_;
};

}  // namespace dalang::embedded
