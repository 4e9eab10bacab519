#include "typed_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "dalang/error.h"
#include "dalang/text.h"
#include "records.h"

namespace dalang::duck {
namespace {

constexpr int kMostDecimalDigits = 38;
constexpr std::string_view kDecimal = "decimal(";
/// What Wayang expects between values, under a header with commas.
constexpr char kWayangDelimiter = ';';
constexpr std::string_view kHeaderDelimiters = ",;|\t";
constexpr size_t kTriedRecords = 100;

struct TypeSpelling {
  std::string_view declared;
  TypeId type;
};

constexpr std::array<TypeSpelling, 12> kTypes = {{
    {"string", TypeId::Text},
    {"char", TypeId::Text},
    {"boolean", TypeId::Boolean},
    {"byte", TypeId::Int8},
    {"short", TypeId::Int16},
    {"int", TypeId::Int32},
    {"long", TypeId::Int64},
    {"float", TypeId::Float},
    {"double", TypeId::Double},
    {"date", TypeId::Date},
    {"time", TypeId::Time},
    {"timestamp", TypeId::Timestamp},
}};

std::optional<int> number_in(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

TypedColumn decimal_column(const std::string& name, const std::string& type) {
  const auto parts = split(std::string_view(type).substr(kDecimal.size(), type.size() - kDecimal.size() - 1), ',');
  const int digits = parts.size() == 2 ? number_in(parts[0]).value_or(0) : 0;
  const int scale = parts.size() == 2 ? number_in(parts[1]).value_or(-1) : -1;
  if (digits < 1 || digits > kMostDecimalDigits || scale < 0 || scale > digits) {
    throw SourceError(
        fmt::format("line 1: the column {} is {}, but decimal(p,s) needs a p of 1 to {} and an s of 0 to p",
                    printable(quote_name(name)), printable(type), kMostDecimalDigits));
  }
  return {name, type, Type::decimal(digits, scale)};
}

/// The name ends at the first colon, whether or not a known type follows.
TypedColumn column_of(std::string_view field) {
  const size_t colon = field.find(':');
  const std::string name(trim(field.substr(0, colon)));
  const std::string type = colon == std::string_view::npos ? "" : to_lower(trim(field.substr(colon + 1)));
  if (type.starts_with(kDecimal) && type.ends_with(')')) return decimal_column(name, type);
  const auto* known = std::ranges::find(kTypes, type, &TypeSpelling::declared);
  return known != kTypes.end() ? TypedColumn{name, type, known->type} : TypedColumn{name};
}

void check_names(const std::vector<TypedColumn>& columns) {
  std::set<std::string> seen;
  for (const auto& column : columns) {
    if (column.name.empty()) throw SourceError(fmt::format("line 1: column {} has no name", seen.size() + 1));
    if (seen.insert(to_lower(column.name)).second) continue;
    throw SourceError(fmt::format("line 1: two columns are called {}", printable(quote_name(column.name))));
  }
}

/// How many of the first records have a value for each column, if `delimiter` parts them.
size_t fitting_records(std::string_view rows, const std::vector<TypedColumn>& columns, char delimiter) {
  const auto fits = [](const TypedColumn& column, const CsvCell& cell) {
    return column.type == TypeId::Text || cell.text().find_first_of(kUsualDelimiters) == std::string::npos;
  };
  RecordReader reader(rows, {delimiter});
  CsvRecord record;
  size_t count = 0;
  for (size_t tried = 0; tried < kTriedRecords && reader.next(record); ++tried) {
    if (!record.text.empty() && std::ranges::equal(columns, record.cells, fits)) ++count;
  }
  return count;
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

std::optional<TypedHeader> typed_header(std::string_view line, const CsvOptions& options) {
  if (!options.typed_headers || line.find(':') == std::string_view::npos || !is_utf8(line)) return std::nullopt;
  TypedHeader header;
  std::vector<std::string> fields;
  for (const char delimiter : options.delimiter.value_or(',') + std::string(kHeaderDelimiters)) {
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
  if (std::ranges::all_of(header.columns, &std::string::empty, &TypedColumn::declared)) return std::nullopt;
  check_names(header.columns);
  return header;
}

std::optional<char> row_delimiter(std::string_view rows, const TypedHeader& header) {
  std::optional<char> best;
  size_t most = 0;
  for (const char delimiter : header.delimiter + std::string(kHeaderDelimiters)) {
    if (const size_t count = fitting_records(rows, header.columns, delimiter); count > most) {
      best = delimiter;
      most = count;
    }
  }
  if (best == ',' && header.columns.size() > 1 && fitting_records(rows, header.columns, kWayangDelimiter) == most) {
    throw SourceError(
        "its rows fit the header both with , and with ; between the values. Attach the file or its folder, and set "
        "sources.NAME.csv_delimiter, or \"delimiter\" in the operand of a Calcite model");
  }
  return best;
}

}  // namespace dalang::duck
