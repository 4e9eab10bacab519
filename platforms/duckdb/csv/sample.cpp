// Only estimates depend on this, so it takes a line for a row, and passes over what it does not understand.
#include "sample.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>

#include "dalang/platform/sampling.h"
#include "dalang/text.h"
#include "records.h"

namespace dalang::duck {
namespace {

constexpr double kWholeBytes = 32 << 10;
constexpr int kSampledLines = 256;
/// What is read at each place. It must hold the rest of one line and all of the next.
constexpr size_t kWindowBytes = 4096;
/// So many of the lines must be rows, and so many of a column's values must be read, for the sample to count.
constexpr double kLeastUnderstood = 0.9;

struct Lines {
  std::vector<std::string> texts;
  double tried = 0;
};

void add_line(std::string_view line, Lines& lines) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.empty()) return;
  lines.texts.emplace_back(line);
  ++lines.tried;
}

Lines all_lines(const std::vector<DataFile>& files, const std::string& first_name) {
  Lines lines;
  for (const DataFile& file : files) {
    const std::string text = read_bytes(file.path, 0, static_cast<size_t>(file.bytes));
    for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      end = std::min(text.find('\n', start), text.size());
      const std::string_view line(&text[start], end - start);
      const bool is_header = start == 0 && line.find(first_name) != std::string_view::npos;
      if (!is_header) add_line(line, lines);
    }
  }
  return lines;
}

/// The line after each place. The one that a place is in would favour long lines.
Lines spread_lines(const std::vector<DataFile>& files, double bytes) {
  Lines lines;
  std::string buffer(kWindowBytes, '\0');
  std::ifstream stream;
  stream.rdbuf()->pubsetbuf(nullptr, 0);
  auto file = files.begin();
  double file_start = 0;
  double last_line = -1;
  for (const double share : sample_places(kSampledLines)) {
    const double place = std::floor(bytes * share);
    for (; place >= file_start + file->bytes && std::next(file) != files.end(); ++file) {
      file_start += file->bytes;
      stream.close();
    }
    if (!stream.is_open()) stream.open(file->path, std::ios::binary);
    stream.clear();
    stream.seekg(static_cast<std::streamoff>(place - file_start)).read(buffer.data(), kWindowBytes);
    const std::string_view window(buffer.data(), stream.gcount());
    const size_t start = window.find('\n') + 1;
    const size_t end = window.find('\n', start);
    if (end == std::string_view::npos) {
      lines.tried += window.size() == kWindowBytes ? 1 : 0;
    } else if (const double line = place + static_cast<double>(start); line > last_line) {
      last_line = line;
      add_line(window.substr(start, end - start), lines);
    }
  }
  return lines;
}

std::vector<std::string> split_line(std::string_view line, char delimiter) {
  std::vector<std::string> fields(1);
  bool in_quotes = false;
  for (const char c : line) {
    if (c == '"') {
      in_quotes = !in_quotes;
    } else if (c == delimiter && !in_quotes) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  return fields;
}

using Rows = std::vector<std::vector<std::string>>;

/// None unless some delimiter parts nearly all lines into that many fields.
Rows rows_of(const Lines& lines, size_t width) {
  for (const char delimiter : kUsualDelimiters) {
    Rows rows;
    for (const std::string& line : lines.texts) {
      if (auto fields = split_line(line, delimiter); fields.size() == width) rows.push_back(std::move(fields));
    }
    if (static_cast<double>(rows.size()) >= kLeastUnderstood * lines.tried) return rows;
  }
  return {};
}

/// NULL if the text is not in the type's plainest spelling.
Value parse(const std::string& field, const Type& type) {
  if (type == TypeId::Text) return field;
  const std::string_view text = trim(field);
  const auto number = [](const auto& parsed) { return parsed ? Value(Int128{*parsed}) : Value(); };
  if (type.is_exact_number()) return number(parse_decimal(text, type.scale()));
  if (type == TypeId::Date) return number(parse_date(text));
  if (type == TypeId::Time) return number(parse_time(text));
  if (type == TypeId::Timestamp || type == TypeId::TimestampTz) return number(parse_timestamp(text));
  if (type == TypeId::Boolean && equals_ignoring_case(text, "true")) return Int128{1};
  if (type == TypeId::Boolean && equals_ignoring_case(text, "false")) return Int128{0};
  double real = NAN;
  if (type.is_floating()) std::from_chars(text.data(), text.data() + text.size(), real);
  return std::isnan(real) ? Value() : Value(real);
}

ColumnSample column_of(const Rows& rows, size_t field, const Type& type, bool wants_values) {
  ColumnSample column;
  for (const auto& row : rows) {
    column.nulls += row[field].empty() ? 1 : 0;
    column.bytes += static_cast<double>(row[field].size());
    if (!wants_values || row[field].empty()) continue;
    if (Value value = parse(row[field], type); !is_null(value)) column.values.push_back(std::move(value));
  }
  const auto present = static_cast<double>(rows.size() - column.nulls);
  if (static_cast<double>(column.values.size()) < kLeastUnderstood * present) column.values.clear();
  return column;
}

}  // namespace

void sample_csv(const std::vector<DataFile>& files, const TableUse& use, TableStatistics& statistics) {
  if (std::ranges::any_of(files, &DataFile::compressed)) return;
  const auto& fields = use.table->fields;
  const bool whole = statistics.bytes <= kWholeBytes;
  const Lines lines = whole ? all_lines(files, fields[0].name) : spread_lines(files, statistics.bytes);
  const Rows rows = rows_of(lines, fields.size());
  if (rows.empty()) return;

  const auto count = static_cast<double>(rows.size());
  if (whole) {
    statistics.rows = {count, count, lines.tried, 1};
  } else {
    double bytes = 0;
    for (const std::string& line : lines.texts) bytes += static_cast<double>(line.size() + 1);
    statistics.rows = Cardinality::about(std::max(statistics.bytes * count / bytes, count), 1.3, 0.9);
  }
  statistics.columns.resize(fields.size());
  for (const size_t field : use.fields) {
    const Type& type = fields[field].type;
    const bool compared = std::ranges::count(use.compared, field) > 0;
    statistics.columns[field] =
        describe_sample(column_of(rows, field, type, compared), type, rows.size(), statistics.rows.expected);
  }
}

}  // namespace dalang::duck
