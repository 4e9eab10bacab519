// Tables that a platform reads itself for the embedded DuckDB: only the columns that a query uses, on many threads.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dalang/plan/value.h"

namespace DALANG_API dalang {

/// One of the four vectors has a value for each row, as Value would hold it. The value of a NULL must be in range too.
struct ScannedColumn {
  std::vector<int64_t> integers;  ///< Booleans, dates, times, timestamps, and exact numbers that are not wide.
  std::vector<Int128> wide;
  std::vector<double> reals;
  std::vector<std::string_view> texts;  ///< Valid UTF-8.
  std::vector<uint32_t> nulls;          ///< The rows that are NULL, ascending.

  static bool is_wide(const Type& type) {
    return type.id() == TypeId::Int128 || type.id() == TypeId::UInt64 || type.width() > 18;
  }
};

struct ScannedRows {
  size_t count = 0;
  std::vector<ScannedColumn> columns;  ///< For ScanRequest::fields. Any further ones are ignored.
};

struct ScanRequest {
  std::vector<size_t> fields;                ///< None, if the rows are only counted.
  std::optional<std::vector<size_t>> parts;  ///< As given to ScannerHandle::sql().
  size_t threads = 1;                        ///< The most that may work on the scan.
};

/// Gives one thread its share of the rows, and null after them. They last until the next call.
using ScanCursor = std::function<const ScannedRows*()>;

struct StartedScan {
  size_t useful_threads = 1;
  /// Called once for each thread. Where the order of the rows matters there is only one, which must get them in order.
  std::function<ScanCursor()> cursor;
};

/// What its functions throw reaches the caller of the query as it is.
struct EmbeddedScanner {
  std::string name;  ///< What SQL shows of it.
  std::vector<Field> fields;
  double estimated_rows = 0;
  std::function<StartedScan(const ScanRequest&)> start;
};

/// Keeps a scanner registered.
class ScannerHandle {
 public:
  virtual ~ScannerHandle() = default;
  /// What names the table after FROM. It has one more column before the fields, so select those by name.
  /// What `parts` are is up to the scanner.
  virtual std::string sql(const std::optional<std::vector<size_t>>& parts) const = 0;
};

}  // namespace DALANG_API dalang
