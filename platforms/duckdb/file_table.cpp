#include "file_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "arrow_files.h"
#include "dalang/text.h"
#include "text_formats.h"

namespace dalang::duck {
namespace {

constexpr const char* kFormats = ".csv, .tsv, .json, .jsonl, .parquet or .arrow";

std::vector<DataFile> match_glob(const fs::path& pattern, JobDatabase& job) {
  // Below the pattern's fixed start, wildcards skip hidden names unless the pattern spells out one itself.
  const auto first_wild = std::ranges::find_if(pattern, has_glob);
  const auto fixed_parts = std::distance(pattern.begin(), first_wild);
  const bool wants_hidden = std::any_of(first_wild, pattern.end(), is_hidden);

  std::vector<DataFile> files;
  for (const auto& row : job.connection().rows("SELECT file FROM glob($1) ORDER BY file", {pattern.string()})) {
    const fs::path match = std::get<std::string>(row[0]);
    bool hidden = false;
    fs::path above = match;
    for (auto parts = std::distance(match.begin(), match.end()); parts > fixed_parts; --parts) {
      hidden = hidden || is_hidden(above);
      above = above.parent_path();
    }
    if (hidden && !wants_hidden) continue;
    if (auto file = data_file(match)) files.push_back(std::move(*file));
  }
  return files;
}

/// The files as the first argument of one of DuckDB's readers. Listing them fixes them for the job.
std::string file_argument(const std::vector<DataFile>& files) {
  std::vector<std::string> paths;
  for (const auto& file : files) paths.push_back(quote_text(literal_glob(file.path)));
  return paths.size() == 1 ? paths[0] : "[" + join(paths, ", ") + "]";
}

void choose_reader(FileTable& table, CsvOptions csv, JobDatabase& job) {
  const std::string files = file_argument(table.files);
  switch (table.files[0].format) {
    case Format::Tsv:
      csv.delimiter = '\t';
      [[fallthrough]];
    case Format::Csv:
      table.typed_csv = TypedCsv::open(table.files, csv, job.connection());
      table.from =
          table.typed_csv ? table.typed_csv->reader(files) : csv_reader(table.files, files, csv, job.connection());
      break;
    case Format::Json:
      table.from = json_reader(table.files, files);
      break;
    case Format::Parquet:
      table.from = "read_parquet(" + files + ")";
      break;
    case Format::Arrow: {
      EmbeddedInput input = arrow_input(table.files);
      table.input_rows = input.estimated_rows;
      table.input = job.database().add_input(std::move(input));
      table.from = table.input->sql();
    }
  }
}

}  // namespace

std::vector<DataFile> resolve_path(const fs::path& path, JobDatabase& job) {
  const std::string shown = printable(path.string());
  if (shown.find("://") != std::string::npos) {
    // The rest of a URL may hold a secret.
    throw SourceError(fmt::format("cannot read from {}://: files must be local", shown.substr(0, shown.find("://"))));
  }
  std::error_code error;
  if (has_glob(path) && !fs::exists(path, error)) {
    auto files = match_glob(path, job);
    if (files.empty()) throw SourceError(fmt::format("no {} file matches \"{}\"", kFormats, shown));
    return files;
  }
  require_path(path);
  refuse_pipe(path);
  auto files = data_files(path);
  if (!files.empty()) return files;
  if (fs::is_directory(path, error)) throw SourceError(fmt::format("the folder {} has no {} file", shown, kFormats));
  throw SourceError(
      fmt::format("the format of {} is unknown: its name does not end in {}. Read it with read_csv(), read_json() or "
                  "read_parquet(), or attach a database as sqlite:PATH or duckdb:PATH",
                  shown, kFormats));
}

TablePtr open_table(std::string name, const fs::path& path, std::vector<DataFile> files, const CsvOptions& csv,
                    JobDatabase& job) {
  auto table = std::make_shared<FileTable>();
  table->name = std::move(name);
  table->platform = kPlatform;
  table->files = std::move(files);
  const DataFile& first = table->files[0];
  for (const auto& file : table->files) {
    if (file.bytes == 0) refuse_pipe(file.path);
    if (file.format == first.format) continue;
    throw SourceError(fmt::format("{} and {} cannot be one table, since their formats differ", first.path.string(),
                                  file.path.string()));
  }

  try {
    choose_reader(*table, csv, job);
    table->fields = job.connection().describe("FROM " + table->from);
  } catch (const Cancelled&) {
    throw;
  } catch (const Error& error) {
    // DuckDB names the file in some messages only.
    const std::string shown = (table->files.size() == 1 ? first.path : path).string();
    if (std::string_view(error.what()).starts_with("cannot read ")) throw SourceError(error.what());
    throw SourceError(fmt::format("cannot read {}: {}", shown, error.what()));
  }
  return table;
}

std::optional<std::string> locate_in_files(const NodePtr& plan, const std::string& error,
                                           EmbeddedConnection& connection) {
  std::set<const Node*> seen;
  for (std::vector<const Node*> pending = {plan.get()}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    for (const auto& input : node->inputs) pending.push_back(input.get());
    const auto* table = node->is<Scan>() ? dynamic_cast<const FileTable*>(node->as<Scan>()->table.get()) : nullptr;
    if (table == nullptr || !table->typed_csv) continue;
    if (auto message = table->typed_csv->locate(error, connection)) return message;
  }
  return std::nullopt;
}

void stop_caching_footers(EmbeddedConnection& connection) {
  connection.execute("SET GLOBAL parquet_metadata_cache = false");
}

}  // namespace dalang::duck
