#include "csv_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

constexpr int kMostDecimalDigits = 38;
constexpr std::string_view kDecimal = "decimal(";
constexpr const char* kWholeNumber = R"([+-]?\d+)";

struct TypeSpelling {
  std::string_view declared;
  const char* sql_type;
  const char* pattern;
};

constexpr std::array<TypeSpelling, 12> kTypes = {{
    {"string", "VARCHAR", ""},
    {"char", "VARCHAR", ""},
    {"boolean", "BOOLEAN", "(?i:true|false)"},
    {"byte", "TINYINT", kWholeNumber},
    {"short", "SMALLINT", kWholeNumber},
    {"int", "INTEGER", kWholeNumber},
    {"long", "BIGINT", kWholeNumber},
    {"float", "FLOAT", ""},
    {"double", "DOUBLE", ""},
    {"date", "DATE", R"(\d{4}-\d\d?-\d\d?)"},
    {"time", "TIME", R"(\d\d?:\d\d:\d\d(\.\d{1,6}0*)?)"},
    {"timestamp", "TIMESTAMP", R"(\d{4}-\d\d?-\d\d?([ T]\d\d?:\d\d:\d\d(\.\d{1,6}0*)?)?)"},
}};

std::optional<int> number_in(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

CsvColumn decimal_column(const std::string& name, const std::string& type) {
  const auto parts = split(std::string_view(type).substr(kDecimal.size(), type.size() - kDecimal.size() - 1), ',');
  const int digits = parts.size() == 2 ? number_in(parts[0]).value_or(0) : 0;
  const int scale = parts.size() == 2 ? number_in(parts[1]).value_or(-1) : -1;
  if (digits < 1 || digits > kMostDecimalDigits || scale < 0 || scale > digits) {
    throw SourceError(
        fmt::format("line 1: the column {} is {}, but decimal(p,s) needs a p of 1 to {} and an s of 0 to p",
                    printable(quote_name(name)), printable(type), kMostDecimalDigits));
  }
  return {name, type, fmt::format("DECIMAL({},{})", digits, scale), fmt::format(R"([+-]?\d*(\.\d{{0,{}}}0*)?)", scale)};
}

/// The name ends at the first colon, whether or not a known type follows.
CsvColumn column_of(std::string_view field) {
  const size_t colon = field.find(':');
  const std::string name(trim(field.substr(0, colon)));
  const std::string type = colon == std::string_view::npos ? "" : to_lower(trim(field.substr(colon + 1)));
  if (type.starts_with(kDecimal) && type.ends_with(')')) return decimal_column(name, type);
  const auto* known = std::ranges::find(kTypes, type, &TypeSpelling::declared);
  return known != kTypes.end() ? CsvColumn{name, type, known->sql_type, known->pattern} : CsvColumn{name};
}

void check_names(const std::vector<CsvColumn>& columns) {
  std::set<std::string> seen;
  for (const auto& column : columns) {
    if (column.name.empty()) throw SourceError(fmt::format("line 1: column {} has no name", seen.size() + 1));
    if (seen.insert(to_lower(column.name)).second) continue;
    throw SourceError(fmt::format("line 1: two columns are called {}", printable(quote_name(column.name))));
  }
}

}  // namespace

std::vector<std::string> header_fields(std::string_view line, char delimiter) {
  std::vector<std::string> fields(1);
  bool in_quotes = false;
  bool in_decimal = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (in_quotes && line.substr(i).starts_with("\"\"")) {
      fields.back() += line[i++];
    } else if (line[i] == '"') {
      in_quotes = !in_quotes;
    } else if (line[i] == delimiter && !in_quotes && !in_decimal) {
      fields.emplace_back();
    } else {
      fields.back() += line[i];
      if (line[i] == '(' || line[i] == ')') in_decimal = to_lower(fields.back()).ends_with(kDecimal);
    }
  }
  return fields;
}

std::optional<CsvHeader> typed_header(std::string_view line, const CsvOptions& options) {
  if (!options.typed_headers || line.find(':') == std::string_view::npos || !is_utf8(line)) return std::nullopt;
  CsvHeader header;
  std::vector<std::string> fields;
  for (const char delimiter : options.delimiter.value_or(',') + std::string(kUsualDelimiters)) {
    if (auto found = header_fields(line, delimiter); found.size() > fields.size()) {
      fields = std::move(found);
      header.delimiter = delimiter;
    }
  }
  for (const auto& field : fields) {
    header.columns.push_back(column_of(field));
    // One `dc:title` shows that the `dc:date` beside it is a name too.
    const bool has_other_colon = header.columns.back().declared.empty() && field.find(':') != std::string::npos;
    if (has_other_colon && !options.for_calcite) return std::nullopt;
  }
  if (std::ranges::all_of(header.columns, &std::string::empty, &CsvColumn::declared)) return std::nullopt;
  check_names(header.columns);
  return header;
}

}  // namespace dalang::duck
