#include "context/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

namespace dalang {
namespace {

/// The folders of this process's control group and of those above it, all of whose limits apply.
std::vector<std::filesystem::path> control_groups() {
  constexpr std::string_view kUnified = "0::/";
  std::vector<std::filesystem::path> folders = {"/sys/fs/cgroup"};
  std::ifstream in("/proc/self/cgroup");
  for (std::string line; std::getline(in, line);) {
    if (!line.starts_with(kUnified)) continue;
    for (const auto& part : std::filesystem::path(line.substr(kUnified.size())))
      folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

int64_t available_cores() {
  cpu_set_t allowed;
  int64_t cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                        : int64_t{std::thread::hardware_concurrency()};
  for (const auto& folder : control_groups()) {
    int64_t quota = 0;
    int64_t period = 0;
    if (std::ifstream in(folder / "cpu.max"); in >> quota >> period && period > 0) {
      cores = std::min(cores, (quota + period - 1) / period);
    }
  }
  return std::max<int64_t>(1, cores);
}

int64_t available_memory_bytes() {
  int64_t bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  const auto limit_by = [&](const std::filesystem::path& file) {
    int64_t limit = 0;
    if (std::ifstream in(file); in >> limit && limit > 0) bytes = std::min(bytes, limit);
  };
  for (const auto& folder : control_groups()) limit_by(folder / "memory.max");
  limit_by("/sys/fs/cgroup/memory/memory.limit_in_bytes");  // Version 1 of control groups.
  return bytes;
}

}  // namespace dalang
