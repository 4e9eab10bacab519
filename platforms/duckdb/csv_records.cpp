#include "csv_records.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/error.h"
#include "dalang/platform/columns.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

constexpr size_t kFirstLines = 100;
constexpr size_t kFirstBytes = size_t{256} << 10;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// A query with a row for each line, which is NULL if the line is empty. DuckDB undoes the compression.
std::string lines_query(const DataFile& file) {
  return fmt::format(
      "SELECT line FROM read_csv({}, auto_detect = false, header = false, delim = chr(1), quote = '', escape = '', "
      "strict_mode = false, hive_partitioning = false, columns = {{line: 'VARCHAR'}})",
      quote_text(literal_glob(file.path)));
}

class RecordFinder : public BatchSink {
 public:
  RecordFinder(char delimiter, const std::function<bool(const CsvRecord&)>& wanted)
      : splitter_(delimiter), wanted_(wanted) {}

  void declare(std::vector<Field> /*fields*/) override {}
  void push(Batch batch) override {
    const ColumnView lines(batch.column(0));
    for (int64_t row = 0; row < batch.rows(); ++row) {
      const CsvRecord* record = splitter_.add_line(lines.is_null(row) ? std::string_view() : lines.bytes(row));
      if (record == nullptr || !wanted_(*record)) continue;
      found_ = *record;
      throw Cancelled();
    }
  }
  const std::optional<CsvRecord>& found() const { return found_; }

 private:
  RecordSplitter splitter_;
  const std::function<bool(const CsvRecord&)>& wanted_;
  std::optional<CsvRecord> found_;
};

}  // namespace

std::vector<std::string> first_lines(const DataFile& file, EmbeddedConnection& connection) {
  std::vector<std::string> lines;
  if (file.compressed) {
    for (const auto& row : connection.rows(fmt::format("{} LIMIT {}", lines_query(file), kFirstLines))) {
      const auto* line = std::get_if<std::string>(&row.at(0));
      lines.push_back(line != nullptr ? *line : "");
    }
    return lines;
  }
  const std::string start = read_bytes(file.path, 0, kFirstBytes);
  std::string_view rest = start;
  if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
  while (!rest.empty() && lines.size() < kFirstLines) {
    const size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
    if (end == rest.size() && start.size() == kFirstBytes) break;  // The line is cut short.
    lines.emplace_back(rest.substr(0, end));
    rest.remove_prefix(end);
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
  }
  return lines;
}

const CsvRecord* RecordSplitter::add_line(std::string_view line) {
  if (++lines_ == 1 || (line.empty() && !in_quotes_)) return nullptr;
  auto& fields = record_.fields;
  if (in_quotes_) {
    fields.back() += '\n';
  } else {
    record_.line = lines_;
    fields.assign(1, "");
  }
  for (size_t i = 0; i < line.size(); ++i) {
    if (in_quotes_ && line.substr(i).starts_with("\"\"")) {
      fields.back() += line[i++];
    } else if (line[i] == '"' && (in_quotes_ || fields.back().empty())) {
      in_quotes_ = !in_quotes_;
    } else if (line[i] == delimiter_ && !in_quotes_) {
      fields.emplace_back();
    } else {
      fields.back() += line[i];
    }
  }
  return in_quotes_ ? nullptr : &record_;
}

std::optional<CsvRecord> find_record(const DataFile& file, char delimiter,
                                     const std::function<bool(const CsvRecord&)>& wanted,
                                     EmbeddedConnection& connection) {
  RecordFinder finder(delimiter, wanted);
  try {
    connection.stream(lines_query(file), finder);
  } catch (const Cancelled&) {
    if (!finder.found()) throw;
  }
  return finder.found();
}

}  // namespace dalang::duck
