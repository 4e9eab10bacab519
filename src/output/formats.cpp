#include <fmt/format.h>

#include <array>

#include "dalang/error.h"
#include "dalang/output.h"
#include "dalang/text.h"

namespace dalang {
namespace {

struct Spelling {
  std::string_view name;
  Format format;
};

constexpr std::array<Spelling, 7> kNames = {{{"table", Format::Table},
                                             {"csv", Format::Csv},
                                             {"json", Format::Json},
                                             {"jsonl", Format::JsonLines},
                                             {"parquet", Format::Parquet},
                                             {"arrow", Format::Arrow},
                                             {"text", Format::Text}}};

constexpr std::array<Spelling, 9> kExtensions = {{{".txt", Format::Text},
                                                  {".csv", Format::Csv},
                                                  {".json", Format::Json},
                                                  {".jsonl", Format::JsonLines},
                                                  {".ndjson", Format::JsonLines},
                                                  {".parquet", Format::Parquet},
                                                  {".arrow", Format::Arrow},
                                                  {".feather", Format::Arrow},
                                                  {".ipc", Format::Arrow}}};

}  // namespace

Format format_named(std::string_view name) {
  std::vector<std::string> names;
  for (const auto& spelling : kNames) {
    if (equals_ignoring_case(spelling.name, name)) return spelling.format;
    names.emplace_back(spelling.name);
  }
  throw UsageError(fmt::format("unknown format \"{}\".{} The formats are {}.", printable(name),
                               did_you_mean(name, names), join(names, ", ")));
}

std::optional<Format> format_of(const std::filesystem::path& path) {
  for (const auto& spelling : kExtensions) {
    if (equals_ignoring_case(spelling.name, path.extension().string())) return spelling.format;
  }
  return std::nullopt;
}

}  // namespace dalang
