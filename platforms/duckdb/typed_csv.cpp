#include "typed_csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

/// What Wayang expects between values, under a header with commas.
constexpr char kWayangDelimiter = ';';

/// In DuckDB's error for a row with too few or too many values.
constexpr const char* kRagged = "Expected Number of Columns";

std::string char_literal(char c) { return quote_text(std::string(1, c)); }

/// Whether a field starts with a quote and does not end with one, as in `"a","b"` if `;` parts the fields. Told to skip
/// such a line, DuckDB's strict reader gives no rows, and no error.
bool has_stray_quotes(std::string_view line, char delimiter) {
  bool in_quotes = false;
  bool at_start = true;
  for (size_t i = 0; i < line.size(); ++i) {
    const std::string_view after = line.substr(i + 1);
    if (!in_quotes) {
      in_quotes = at_start && line[i] == '"';
      at_start = line[i] == delimiter || (at_start && line[i] == ' ');
    } else if (line[i] == '"' && after.starts_with('"')) {
      ++i;
    } else if (line[i] == '"') {
      if (!after.empty() && !after.starts_with(delimiter)) return true;
      in_quotes = false;
    }
  }
  return in_quotes;
}

/// How many of the records in `lines` have a value for each column, if `delimiter` parts them.
size_t fitting_records(const std::vector<std::string>& lines, const std::vector<CsvColumn>& columns, char delimiter) {
  const auto fits = [](const CsvColumn& column, const std::string& value) {
    return column.is_text() || value.find_first_of(kUsualDelimiters) == std::string::npos;
  };
  RecordSplitter splitter(delimiter);
  size_t count = 0;
  for (const auto& line : lines) {
    const CsvRecord* record = splitter.add_line(line);
    if (record != nullptr && std::ranges::equal(columns, record->fields, fits)) ++count;
  }
  return count;
}

/// The delimiter that fits most rows, or nothing if none fits any.
std::optional<char> row_delimiter(const std::vector<std::string>& lines, const CsvHeader& header) {
  std::optional<char> best;
  size_t most = 0;
  for (const char delimiter : header.delimiter + std::string(kUsualDelimiters)) {
    if (const size_t count = fitting_records(lines, header.columns, delimiter); count > most) {
      best = delimiter;
      most = count;
    }
  }
  if (best == ',' && header.columns.size() > 1 && fitting_records(lines, header.columns, kWayangDelimiter) == most) {
    throw SourceError(
        "its rows fit the header both with , and with ; between the values. Attach the file or its folder, and set "
        "sources.NAME.csv_delimiter, or \"delimiter\" in the operand of a Calcite model");
  }
  return best;
}

/// The column's value, or NULL if its text does not fit.
std::string converted(const CsvColumn& column) {
  const std::string text = quote_name(column.name);
  std::string cast = fmt::format("TRY_CAST({} AS {})", text, column.sql_type);
  if (column.pattern.empty()) return cast;
  std::string fits = fmt::format("regexp_full_match({}, {})", text, quote_text(" *" + column.pattern + " *"));
  if (column.sql_type.starts_with("DECIMAL")) {
    // Java prints some decimals with an exponent.
    fits +=
        fmt::format(" OR ({0} ILIKE '%e%' AND TRY_CAST({1}::VARCHAR AS DOUBLE) = TRY_CAST({0} AS DOUBLE))", text, cast);
  }
  return fmt::format("CASE WHEN {} THEN {} END", fits, cast);
}

}  // namespace

std::optional<TypedCsv> TypedCsv::open(const std::vector<DataFile>& files, const CsvOptions& options,
                                       EmbeddedConnection& connection) {
  if (!options.typed_headers) return std::nullopt;
  TypedCsv table;
  std::optional<char> delimiter = options.delimiter;
  std::set<std::string> header_lines;
  for (const auto& file : files) {
    const auto lines = file.bytes > 0 ? first_lines(file, connection) : std::vector<std::string>();
    if (lines.empty()) continue;
    try {
      const auto header = typed_header(lines[0], options);
      if (table.files_.empty()) {
        if (!header) return std::nullopt;
        table.columns_ = header->columns;
        table.delimiter_ = header->delimiter;
      } else if (!header || header->columns != table.columns_) {
        throw SourceError("its header differs from that of " + table.files_[0].path.string());
      }
      if (!delimiter) delimiter = row_delimiter(lines, *header);
    } catch (const SourceError& error) {
      throw SourceError(fmt::format("cannot read {}: {}", file.path.string(), error.what()));
    }
    table.files_.push_back(file);
    header_lines.insert(lines[0]);
  }
  if (table.files_.empty()) return std::nullopt;
  table.delimiter_ = delimiter.value_or(table.delimiter_);
  // With one column, no character is known to part values, so none may.
  if (table.columns_.size() == 1 && !options.delimiter) table.delimiter_ = '\x1f';
  table.needs_lenient_reader_ =
      std::ranges::any_of(header_lines, [&](const auto& line) { return has_stray_quotes(line, table.delimiter_); });
  return table;
}

std::string TypedCsv::reader(const std::string& argument) const {
  std::vector<std::string> as_text;
  std::vector<std::string> values;
  for (const auto& column : columns_) {
    const std::string name = quote_name(column.name);
    as_text.push_back(quote_text(column.name) + ": 'VARCHAR'");
    // An empty field is the empty string in a column of text, as it is for Calcite, and NULL in any other.
    values.push_back(column.is_text()
                         ? fmt::format("coalesce({0}, '') AS {0}", name)
                         : fmt::format("coalesce({1}, CASE WHEN {0} <> '' THEN error({2} || {0} || '\"') END) AS {0}",
                                       name, converted(column), quote_text(misfit_start(column))));
  }
  const std::string call =
      fmt::format("read_csv({}, auto_detect = false, header = false, skip = 1, delim = {}, quote = '\"', escape = '\"'",
                  argument, char_literal(delimiter_));
  if (!needs_lenient_reader_) {
    return fmt::format("(SELECT * REPLACE ({}) FROM {}, columns = {{{}}}))", join(values, ", "), call,
                       join(as_text, ", "));
  }
  // This reader takes rows of any length, so their length is checked here: only a missing value is NULL, and no
  // column of the header has a colon in its name.
  return fmt::format(
      "(SELECT * EXCLUDE (\":extra\") REPLACE ({}) FROM {}, strict_mode = false, null_padding = true, nullstr = "
      "chr(1), "
      "parallel = false, columns = {{{}, ':extra': 'VARCHAR'}}) "
      "WHERE CASE WHEN {} IS NULL OR \":extra\" IS NOT NULL THEN error({}) ELSE true END)",
      join(values, ", "), call, join(as_text, ", "), quote_name(columns_.back().name), quote_text(ragged_error()));
}

std::string TypedCsv::ragged_error() const {
  return fmt::format("cannot read {}: a row does not have a value for each column", files_[0].path.string());
}

std::string TypedCsv::misfit_start(const CsvColumn& column) const {
  return fmt::format("cannot read {}: the {} column {} cannot hold \"", files_[0].path.string(), column.declared,
                     quote_name(column.name));
}

std::optional<std::string> TypedCsv::locate(const std::string& error, EmbeddedConnection& connection) const {
  for (size_t i = 0; i < columns_.size(); ++i) {
    const std::string start = misfit_start(columns_[i]);
    if (!error.starts_with(start)) continue;
    const std::string value = error.substr(start.size(), error.size() - start.size() - 1);
    const auto has_value = [&](const CsvRecord& record) {
      return i < record.fields.size() && record.fields[i] == value;
    };
    for (const auto& file : files_) {
      if (const auto record = find_record(file, delimiter_, has_value, connection)) {
        return printable(
            fmt::format("cannot read {}: line {}: the {} column {} cannot hold \"{}\". "
                        "Mend the value, or the type in the header.",
                        file.path.string(), record->line, columns_[i].declared, quote_name(columns_[i].name), value));
      }
    }
  }
  // DuckDB's own message advises options that a table does not take.
  const bool is_ours = error == ragged_error();
  if (!is_ours && error.find(kRagged) == std::string::npos) return std::nullopt;
  const auto is_ragged = [&](const CsvRecord& record) { return record.fields.size() != columns_.size(); };
  for (const auto& file : files_) {
    if (!is_ours && error.find("file = " + file.path.string() + "\n") == std::string::npos) continue;
    if (const auto record = find_record(file, delimiter_, is_ragged, connection)) {
      return printable(
          fmt::format("cannot read {}: line {}: the header has {} columns, but \"{}\" parts this row into {}",
                      file.path.string(), record->line, columns_.size(), delimiter_, record->fields.size()));
    }
  }
  return std::nullopt;
}

std::optional<std::string> mixed_delimiter_options(const DataFile& file, const CsvOptions& options,
                                                   EmbeddedConnection& connection) {
  const char delimiter = options.delimiter.value_or(kWayangDelimiter);
  if (!options.for_calcite || file.bytes == 0 || delimiter == ',') return std::nullopt;
  const auto lines = first_lines(file, connection);
  if (lines.empty() || header_fields(lines[0], delimiter).size() > 1) return std::nullopt;
  std::vector<std::string> names = header_fields(lines[0], ',');
  const CsvHeader header{std::vector<CsvColumn>(names.size())};
  if (names.size() == 1 || (!options.delimiter && row_delimiter(lines, header) != delimiter)) return std::nullopt;
  if (has_stray_quotes(lines[0], delimiter)) {
    throw SourceError(
        "its header has quotes, and another delimiter than its rows. Remove the quotes, or add types, as in id:int");
  }
  for (auto& name : names) name = quote_text(name);
  return fmt::format(", header = false, skip = 1, delim = {}, names = [{}]", char_literal(delimiter),
                     join(names, ", "));
}

}  // namespace dalang::duck
