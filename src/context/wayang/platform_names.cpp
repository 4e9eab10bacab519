#include "context/wayang/platform_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang {
namespace {

/// A plugin of conversions moves data and computes nothing, so it stands for no kind.
const std::map<std::string, std::vector<std::string>> kKinds = {
    {"java", {"duckdb", "native"}},
    {"java-graph", {"duckdb", "native"}},
    {"basic-graph", {}},
    {"sqlite3", {"sqlite"}},
    {"spark", {"spark"}},
    {"spark-graph", {"spark"}},
    {"flink", {"flink"}},
    {"giraph", {"giraph"}},
    {"tensorflow", {"tensorflow"}},
    {"java-conversions", {}},
    {"postgres-conversions", {}},
    {"sqlite3-conversions", {}},
    {"spark-conversions", {}},
    {"tensorflow-conversions", {}},
};

}  // namespace

std::vector<std::string> with_our_platform_names(const std::vector<std::string>& names,
                                                 const std::vector<std::string>& ours) {
  const auto is_ours = [&](const std::string& name) { return std::ranges::find(ours, name) != ours.end(); };
  std::vector<std::string> translated;
  for (const auto& name : names) {
    const auto found = kKinds.find(name);
    if (found == kKinds.end() || is_ours(name)) {
      translated.push_back(name);
    } else {
      std::ranges::copy_if(found->second, std::back_inserter(translated), is_ours);
    }
  }
  if (translated.empty() && !names.empty()) {
    throw UsageError(
        fmt::format("\"{}\" names no platform that dalang has. Use java, which is duckdb and native, or one of {}.",
                    join(names, ","), join(ours, ", ")));
  }
  return translated;
}

}  // namespace dalang
