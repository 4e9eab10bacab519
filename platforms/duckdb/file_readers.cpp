#include "file_readers.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "dalang/platform/partitions.h"
#include "dalang/text.h"
#include "text_formats.h"

namespace dalang::duck {
namespace {

/// Up to here, a sample would save no time.
constexpr double kWholeJsonBytes = 4 << 20;
constexpr size_t kMostComparedSchemas = 16;
constexpr const char* kAllJsonRows = ", sample_size = -1, maximum_sample_files = -1";
/// DuckDB would else choose for itself whether 01-02-2024 is in January.
constexpr const char* kIsoDates = ", dateformat = 'iso'";

std::string file_literal(const fs::path& path) { return quote_text(literal_glob(path)); }

/// The files as the first argument of a reader. Listing them fixes them for the job.
std::string file_argument(const std::vector<DataFile>& files) {
  std::vector<std::string> paths;
  for (const auto& file : files) paths.push_back(file_literal(file.path));
  return paths.size() == 1 ? paths[0] : "[" + join(paths, ", ") + "]";
}

std::string open_call(const char* function, const std::vector<DataFile>& files) {
  const std::string partitions = hive_types_argument(files[0].path);
  return fmt::format("{}({}{}{}", function, file_argument(files), partitions.empty() ? "" : ", ", partitions);
}

/// One file for each schema that the files have.
std::vector<std::string> unlike_files(const std::vector<DataFile>& files, EmbeddedConnection& connection) {
  std::vector<std::string> paths;
  for (const auto& row : connection.rows(fmt::format(
           "SELECT min(file_name) FROM (SELECT file_name, list((name, type, logical_type, converted_type, scale, "
           "precision, num_children) ORDER BY column_id) AS columns FROM parquet_schema({}) GROUP BY file_name) "
           "GROUP BY columns ORDER BY 1 LIMIT {}",
           file_argument(files), kMostComparedSchemas))) {
    paths.push_back(std::get<std::string>(row.at(0)));
  }
  return paths;
}

void remark_on_differences(const std::vector<std::string>& paths, EmbeddedConnection& connection,
                           std::vector<std::string>& remarks) {
  std::vector<std::vector<Field>> schemas;
  for (const std::string& path : paths) {
    schemas.push_back(
        connection.describe(fmt::format("FROM read_parquet({}, hive_partitioning = false)", file_literal(path))));
  }
  std::set<std::string> seen;
  for (size_t owner = 0; owner < paths.size(); ++owner) {
    for (const Field& field : schemas[owner]) {
      if (!seen.insert(to_lower(field.name)).second) continue;
      for (size_t other = 0; other < paths.size(); ++other) {
        const auto same = std::ranges::find_if(
            schemas[other], [&](const Field& each) { return equals_ignoring_case(each.name, field.name); });
        if (same != schemas[other].end() && same->type == field.type) continue;
        remarks.push_back(printable(
            same == schemas[other].end()
                ? fmt::format("{} has no column {}, unlike {}. It is NULL in the rows of such files.", paths[other],
                              quote_name(field.name), paths[owner])
                : fmt::format("{} has the column {} as {}, and {} as {}. It is read as a type for both.", paths[owner],
                              quote_name(field.name), field.type.sql(), paths[other], same->type.sql())));
        break;
      }
    }
  }
}

/// Each binding of a call reads its sample anew. So all rows are the sample only where that gives other columns.
std::string checked_json_call(const std::string& open, EmbeddedConnection& connection) {
  const std::string whole = open + kAllJsonRows + ")";
  const auto is_same = [](const Field& a, const Field& b) { return a.name == b.name && a.type == b.type; };
  const std::vector<Field> fields = connection.describe("FROM " + whole);
  return std::ranges::equal(fields, connection.describe("FROM " + open + ")"), is_same) ? open + ")" : whole;
}

}  // namespace

std::string parquet_reader(const std::vector<DataFile>& files, EmbeddedConnection& connection,
                           std::vector<std::string>& remarks) {
  const std::string open = open_call("read_parquet", files);
  if (files.size() == 1) return open + ")";
  // With union_by_name, each binding opens all files.
  const std::vector<std::string> unlike = unlike_files(files, connection);
  if (unlike.size() == 1) return open + ")";
  remark_on_differences(unlike, connection, remarks);
  return open + ", union_by_name = true)";
}

std::string json_reader(const std::vector<DataFile>& files, EmbeddedConnection& connection) {
  const std::string open = open_call("read_json", files) + kIsoDates;
  return text_bytes(files) <= kWholeJsonBytes ? open + kAllJsonRows + ")" : checked_json_call(open, connection);
}

std::optional<std::string> careful_call(const ReaderCall& call, EmbeddedConnection& connection) {
  const auto has_any = [&](std::initializer_list<std::string_view> options) {
    return std::ranges::any_of(options, [&](std::string_view option) { return call.has(option); });
  };
  if (call.function == "read_parquet" || call.function == "parquet_scan") {
    const bool is_one_file = call.files.starts_with('\'') && !has_glob(call.files);
    if (is_one_file || has_any({"union_by_name", "schema"})) return std::nullopt;
    return call.open_sql() + ", union_by_name = true)";
  }
  const std::set<std::string> json_readers = {"read_json", "read_json_auto", "read_ndjson", "read_ndjson_auto"};
  if (!json_readers.contains(call.function) || has_any({"columns", "sample_size", "maximum_sample_files"})) return {};
  return checked_json_call(call.open_sql() + (has_any({"dateformat", "date_format"}) ? "" : kIsoDates), connection);
}

}  // namespace dalang::duck
