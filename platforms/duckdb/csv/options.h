// What the user has said about CSV files. Whatever is not set is found out from them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "../reader_option.h"
#include "dalang/settings.h"

namespace dalang::duck {

/// The key of the setting that is CsvOptions::typed_headers.
constexpr const char* kTypedHeaders = "csv.typed_headers";

/// docs/csv.md says what each means. Among characters, zero stands for none.
struct CsvOptions {
  std::string source;  ///< The attached source whose settings these are, if they are no arguments of read_csv.
  bool is_utc = true;  ///< Whether that is the job's time zone.
  bool typed_headers = false;
  /// The files were made for Calcite, so any colon starts a type, and a header has commas whatever the rows have.
  bool for_calcite = false;
  bool is_for_many_tables = false;

  std::string encoding;
  std::optional<char> delimiter;
  std::optional<char> quote;
  std::optional<char> escape;
  std::optional<char> comment;
  int64_t max_line_size = int64_t{64} << 20;

  std::optional<bool> header;
  std::optional<int64_t> skip;
  std::optional<int64_t> skip_footer;
  std::optional<bool> skip_empty_rows;
  bool null_padding = false;

  std::vector<DeclaredColumn> columns;
  std::vector<DeclaredColumn> types;
  std::vector<std::string> names;
  bool normalize_names = false;
  bool all_varchar = false;
  bool samples_all = false;

  bool trim = true;
  std::optional<std::vector<std::string>> nullstr;
  std::vector<std::string> force_not_null;
  bool allow_quoted_nulls = true;
  std::optional<char> decimal_separator;
  std::optional<std::string> thousands;
  std::string dateformat;
  std::string timestampformat;

  bool union_by_name = true;
  std::string filename;  ///< The name of a column for it.
  std::optional<bool> hive_partitioning;
  std::vector<DeclaredColumn> hive_types;
  bool hive_types_autocast = true;
  bool parallel = true;

  std::string rejects;
  std::optional<int64_t> max_rejects;
  bool ignore_errors = false;

  /// Whether a bad row is left out, where it would else be an error.
  bool takes_rejects() const { return !rejects.empty() || max_rejects || ignore_errors; }
  int64_t most_rejects() const;

  /// How this user would set the option to one of the values, which are SQL literals.
  std::string advice(const std::string& option, const std::vector<std::string>& values) const;
  /// The same, for the type of a column.
  std::string type_advice(const std::string& column, const std::string& type) const;

  bool operator==(const CsvOptions&) const = default;
};

/// The keys under `sources.NAME.`.
std::vector<SettingSpec> csv_settings();

/// For the files of an attached source, or for paths in a query if `source` is empty. Throws UsageError.
CsvOptions csv_options(const Configuration& settings, const std::string& source);

/// The first of read_csv's arguments that only DuckDB's own reader can honour.
std::optional<std::string> foreign_csv_option(const Arguments& arguments);
/// For the arguments of read_csv, of which none is foreign. Throws QueryError.
CsvOptions read_csv_options(const Configuration& settings, const Arguments& arguments);

}  // namespace dalang::duck
