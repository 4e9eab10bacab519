// The cells of an .xlsx file, row by row.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dalang/export.h"

namespace DALANG_API dalang {

constexpr int64_t kSheetRows = 1'048'576;
constexpr size_t kSheetColumns = 16'384;

/// Rows count from 1, as a spreadsheet shows them, and columns from 0. Both ends belong to it.
struct CellRange {
  int64_t first_row = 1;
  size_t first_column = 0;
  int64_t last_row = kSheetRows;
  size_t last_column = kSheetColumns - 1;
};

/// `A` for 0.
std::string column_letters(size_t column);
/// `B3` for column 1 and row 3.
std::string cell_name(size_t column, int64_t row);
/// Reads `B3:F20`, `B:F`, `3:20`, `B3:F` or `B3`. An end that is not given is the sheet's.
std::optional<CellRange> parse_cell_range(std::string_view text);

struct SheetCell {
  enum class Kind : uint8_t {
    Text,     ///< Also a number that is shown with leading zeros.
    Integer,  ///< It is whole, fits 64 bits, and is not shown with places.
    Number,
    Boolean,
    Date,
    Timestamp,
    Time,
    Duration,
    Error,       ///< Such as #N/A.
    Uncomputed,  ///< A formula whose result the file lacks.
    FalseDate,   ///< A number that is shown as a date, and stands for none.
  };

  size_t column = 0;
  Kind kind = Kind::Text;
  /// The value as SQL spells it, with times to the millisecond. A Duration is `[-]H:MM:SS[.fff]`.
  std::string text;
  bool sums_column = false;  ///< Whether its formula adds up cells of its own column.
};

struct SheetRow {
  int64_t number = 0;
  std::vector<SheetCell> cells;  ///< Those that have a value, from left to right.
};

class SheetReader {
 public:
  virtual ~SheetReader() = default;
  /// The next row that has a value.
  virtual std::optional<SheetRow> next() = 0;
  /// The merged cells, which are known only after the last row.
  virtual const std::vector<CellRange>& merges() const = 0;
};

struct SheetEntry {
  std::string name;
  bool hidden = false;
};

/// One thread uses it and its readers at a time. They throw SourceError, naming the file.
class Workbook {
 public:
  static std::unique_ptr<Workbook> open(const std::filesystem::path& path);
  virtual ~Workbook() = default;

  /// Those that have cells, and not a chart.
  virtual const std::vector<SheetEntry>& sheets() const = 0;
  /// The reader must not outlive the workbook.
  virtual std::unique_ptr<SheetReader> read(size_t sheet) = 0;
};

}  // namespace DALANG_API dalang
