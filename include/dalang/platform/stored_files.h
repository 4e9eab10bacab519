// The files behind a table, for a platform that can read them itself.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// How the files hold one of the table's fields.
struct StoredField {
  enum class Place : uint8_t {
    Unclear,  ///< Readers may differ on it, so only the table's own platform reads it.
    /// In a column of exactly its name, in the format's standard form of its type. It is NULL where a file has none.
    Column,
    Partition,  ///< In each file's path.
  };
  Place place = Place::Unclear;
  /// What a reader must be able to decode, by the format's own names, such as ZSTD, DELTA_BYTE_ARRAY and INT96.
  std::set<std::string> needs;
};

/// CSV in its plainest form. Each line is a row with a cell for each field in turn, in UTF-8, and ends with LF or CR
/// LF. A cell may be in double quotes, which are doubled inside. An empty one is NULL, and others are as SQL casts
/// them.
struct PlainCsv {
  char delimiter = ',';
  std::string header;  ///< This line is no row, nor is an empty one.
  /// A regular expression, in Java's syntax. If any other line does not match it, or a cast fails, only the table's
  /// own platform knows what the files mean.
  std::string row_pattern;
};

struct StoredLayout {
  std::vector<StoredField> fields;  ///< One for each of the table's.
  /// If a field is in the paths: the folder in which each file is `key=value/.../FILE`, and those keys in order.
  std::string partition_root;
  std::vector<std::string> partition_keys;
  /// Whether an old Spark or its legacy mode wrote a file. Spark then shifts early dates to the Julian calendar.
  bool has_legacy_calendar = false;
  std::optional<PlainCsv> csv;  ///< For CSV, unless the files are known to be in another form.
};

/// Many threads may use it.
class StoredFiles {
 public:
  enum class Format : uint8_t { Parquet, Csv };

  virtual ~StoredFiles() = default;
  virtual Format format() const = 0;
  /// Absolute paths, or URLs, in the order of the table's rows.
  virtual const std::vector<std::string>& paths() const = 0;
  /// The first call reads a little of each file.
  virtual const StoredLayout& layout() const = 0;
};

}  // namespace DALANG_API dalang
