// What scans of a table find, on its way to the job's ReadLog.
#pragma once

#include "block_parser.h"

namespace dalang::duck {

/// One job's reads of one table. Many threads may use it.
struct CsvReads {
  std::shared_ptr<const CsvSchema> schema;
  std::string table;
  std::string instance;          ///< The one whose catalog has the table.
  std::shared_ptr<ReadLog> log;  ///< Null if the job only plans.
  std::stop_token stop;
  Connector connect;

  std::mutex mutex;
  int64_t most_rows = -1;  ///< That a scan has met. The log has the figures of that scan.
  bool is_read_whole = false;
};

/// The feature that a scan declines if the start of the table's files has misled it.
std::string sampling_feature(const std::string& table);

/// The figures of one scan. One thread uses it at a time.
class ScanTally {
 public:
  explicit ScanTally(CsvReads& reads) : reads_(reads) {}

  /// Throws DataError once there are too many rejects.
  void add(ParsedBlock& parsed);
  void report(bool has_read_all);

 private:
  struct Noticed {
    const CsvPart* part = nullptr;  ///< Of the first.
    Sighting seen;
  };

  void remark();

  CsvReads& reads_;
  int64_t rows_ = 0;
  int64_t rejects_ = 0;
  std::vector<std::pair<const CsvPart*, RejectedRow>> rejected_;  ///< Only the first, if no file takes them.
  std::array<Noticed, kScanNotices> notices_;
};

}  // namespace dalang::duck
