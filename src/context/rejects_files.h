#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <vector>

namespace dalang {

class ReadLog;
struct ContextState;
struct Sink;

/// The rejects files of a context. Statements may name one file for several tables, and it then keeps the rows of
/// all. Many threads may use it.
class RejectsFiles {
 public:
  /// Replaces each file that the log names. `sinks` are the job's. Throws SourceError, QueryError and UsageError.
  void write(const ReadLog& log, const std::vector<Sink>& sinks, const ContextState& context);

 private:
  std::mutex mutex_;
  std::map<std::filesystem::path, std::map<std::string, std::string>> records_;  ///< As CSV, by file and table.
};

}  // namespace dalang
