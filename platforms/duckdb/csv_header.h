// Headers that declare their columns' types, as `id:int,name:string`. Calcite and Wayang read such files.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dalang::duck {

/// The delimiters that are tried when none is set.
constexpr std::string_view kUsualDelimiters = ",;|\t";

struct CsvOptions {
  bool typed_headers = true;
  /// The files were made for Calcite, so any colon starts a type, and a header has commas whatever the rows have.
  bool for_calcite = false;
  std::optional<char> delimiter;

  bool operator==(const CsvOptions&) const = default;
};

struct CsvColumn {
  std::string name;
  std::string declared;  ///< The type as the header spells it, in lower case. Empty if it gives none that is known.
  std::string sql_type = "VARCHAR";
  /// A regular expression for its values, where DuckDB's cast would round, cut or guess at others.
  std::string pattern;

  bool is_text() const { return sql_type == "VARCHAR"; }
  bool operator==(const CsvColumn&) const = default;
};

struct CsvHeader {
  std::vector<CsvColumn> columns;
  char delimiter = ',';
};

/// The fields of a header. Quotes may start anywhere in one, and the comma of `decimal(10,2)` needs none.
std::vector<std::string> header_fields(std::string_view line, char delimiter);

/// Nothing unless the line declares types. Throws SourceError if it does, and is wrong.
std::optional<CsvHeader> typed_header(std::string_view line, const CsvOptions& options);

}  // namespace dalang::duck
