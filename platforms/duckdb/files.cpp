#include "files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <map>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

constexpr std::string_view kGlobCharacters = "*?[";

const std::map<std::string, Format> kExtensions = {
    {".csv", Format::Csv},       {".tsv", Format::Tsv},         {".json", Format::Json},   {".jsonl", Format::Json},
    {".ndjson", Format::Json},   {".parquet", Format::Parquet}, {".arrow", Format::Arrow}, {".arrows", Format::Arrow},
    {".feather", Format::Arrow}, {".ipc", Format::Arrow},       {".xlsx", Format::Xlsx},   {".xlsm", Format::Xlsx},
};

constexpr auto kUnreadExtensions = std::to_array<std::string_view>({".xls", ".xlsb", ".ods", ".zip"});

bool is_compressed(const fs::path& path) { return path.extension() == ".gz" || path.extension() == ".zst"; }

fs::path without_compression(const fs::path& path) { return is_compressed(path) ? path.stem() : path.filename(); }

std::optional<Format> format_by_name(const fs::path& path) {
  const auto found = kExtensions.find(to_lower(without_compression(path).extension().string()));
  return found != kExtensions.end() ? std::optional(found->second) : std::nullopt;
}

/// Hive and Athena give their files no extension.
std::optional<Format> format_by_content(const fs::path& path) {
  const std::string start = read_bytes(path, 0, 6);
  if (start.starts_with("PAR1")) return Format::Parquet;
  return start == "ARROW1" ? std::optional(Format::Arrow) : std::nullopt;
}

/// `parents` are the folders above, to which a link may lead back.
void collect(const fs::path& path, std::vector<fs::path>& parents, FoundFiles& into) {
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    if (auto file = data_file(path)) into.data.push_back(std::move(*file));
    if (std::ranges::count(kUnreadExtensions, to_lower(path.extension().string())) > 0) into.unread.push_back(path);
    return;
  }
  if (std::ranges::any_of(parents, [&](const auto& parent) { return fs::equivalent(parent, path, error); })) return;
  parents.push_back(path);
  for (const auto& entry : visible_entries(path)) collect(entry, parents, into);
  parents.pop_back();
}

}  // namespace

std::optional<DataFile> data_file(const fs::path& path) {
  std::error_code error;
  auto format = format_by_name(path);
  if (!format && !path.has_extension() && fs::is_regular_file(path, error)) format = format_by_content(path);
  return format ? std::optional(data_file(path, *format)) : std::nullopt;
}

DataFile data_file(const fs::path& path, Format format) {
  std::error_code error;
  const auto bytes = fs::file_size(path, error);
  return {path, format, is_compressed(path), error ? 0 : static_cast<double>(bytes)};
}

std::string extension_of(Format format) {
  return format == Format::Xlsx
             ? ".xlsx"
             : std::ranges::find(kExtensions, format, [](const auto& each) { return each.second; })->first;
}

std::string table_name(const fs::path& path) {
  return (format_by_name(path) ? without_compression(path).stem() : path.filename()).string();
}

bool is_partition(const fs::path& path) {
  std::error_code error;
  return path.filename().string().find('=') != std::string::npos && fs::is_directory(path, error);
}

bool is_hidden(const fs::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') || name.starts_with("~$") || (name.starts_with('_') && !is_partition(path));
}

std::vector<fs::path> visible_entries(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (!is_hidden(entry->path())) entries.push_back(entry->path());
  }
  if (error) throw SourceError(fmt::format("cannot read the folder {}: {}", folder.string(), error.message()));
  std::ranges::sort(entries);
  return entries;
}

FoundFiles find_files(const fs::path& path) {
  std::vector<fs::path> parents;
  FoundFiles files;
  collect(path, parents, files);
  return files;
}

bool has_glob(const fs::path& path) { return path.string().find_first_of(kGlobCharacters) != std::string::npos; }

std::string literal_glob(const fs::path& path) {
  std::string glob = path.string().starts_with('~') ? "./" : "";
  for (char c : path.string()) {
    glob += kGlobCharacters.find(c) != std::string_view::npos ? std::string{'[', c, ']'} : std::string{c};
  }
  return glob;
}

fs::path expand_home(const std::string& text) {
  const char* home = std::getenv("HOME");
  return text.starts_with("~/") && home != nullptr ? home + text.substr(1) : text;
}

void require_path(const fs::path& path) {
  std::error_code error;
  if (fs::exists(path, error)) return;
  if (error) throw SourceError(fmt::format("cannot read {}: {}", path.string(), error.message()));

  // The mistake is in the first part that is missing.
  fs::path folder;
  auto part = path.begin();
  while (part != path.end() && fs::exists(folder / *part, error)) folder /= *part++;
  std::vector<std::string> names;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  const std::string hint = part != path.end() ? did_you_mean(part->string(), names) : "";
  throw SourceError(fmt::format("there is no file or folder \"{}\".{}", printable(path.string()), hint));
}

void refuse_pipe(const fs::path& path) {
  std::error_code error;
  if (!fs::is_fifo(path, error)) return;
  throw SourceError(fmt::format("cannot read {}: it is a pipe, and a table is read more than once. Save it to a file.",
                                printable(path.string())));
}

std::string read_bytes(const fs::path& path, int64_t offset, size_t count) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(count, '\0');
  file.seekg(offset).read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(file.gcount());
  return bytes;
}

}  // namespace dalang::duck
