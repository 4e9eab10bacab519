#include "learning/cost_profile.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>
#include <utility>

#include "dalang/text.h"
#include "learning/cost_profile_json.h"
#include "support/file_descriptor.h"

namespace dalang {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr uintmax_t kMostBytes = 1 << 20;
constexpr auto kLockTimeout = 3s;
constexpr mode_t kNewFileMode = 0644;

bool is_named(const Configuration& settings) { return !settings.text("optimizer.profile").empty(); }

/// Empty if there is no place for one.
fs::path profile_path(const Configuration& settings) {
  if (is_named(settings)) return settings.text("optimizer.profile");
  const std::string& directory = settings.text("state.directory");
  return directory.empty() ? fs::path() : fs::path(directory) / "profile.json";
}

std::string about(const fs::path& path, std::string_view problem) {
  return fmt::format("the cost profile {} {}", printable(path.string()), problem);
}

[[noreturn]] void fail_to_write(const fs::path& path, const std::string& reason) {
  throw SourceError(about(path, "cannot be written: " + reason));
}

/// Nothing if there is no file. Throws UnusableProfile.
std::optional<CostProfile> read_profile(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found) return std::nullopt;
  if (error) throw UnusableProfile("cannot be read: " + error.message(), false);
  if (!fs::is_regular_file(status)) throw UnusableProfile("is not a file", false);
  // Another process may replace the file at any time, so the size is that of the one that is open.
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) throw UnusableProfile("cannot be read: " + errno_text(), false);
  const std::streamoff size = file.tellg();
  if (std::cmp_greater(size, kMostBytes)) throw UnusableProfile("is damaged: it is larger than 1 MiB", true);
  std::string text(static_cast<size_t>(std::max<std::streamoff>(size, 0)), '\0');
  file.seekg(0).read(text.data(), size);
  if (!file) throw UnusableProfile("cannot be read: " + errno_text(), false);
  return parse_cost_profile(text);
}

/// Writers take turns, or one would lose another's entries. Readers need no lock, since the file is replaced whole.
/// On a file system without locks, the last writer wins.
void lock(const FileDescriptor& directory, const fs::path& path) {
  const auto deadline = std::chrono::steady_clock::now() + kLockTimeout;
  while (::flock(directory.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (std::chrono::steady_clock::now() > deadline) fail_to_write(path, "another process keeps its folder locked");
    std::this_thread::sleep_for(5ms);
  }
}

void replace_file(const fs::path& path, std::string_view text) {
  std::string temporary = path.string() + ".XXXXXX";
  const FileDescriptor file(::mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) fail_to_write(path, errno_text());
  struct stat old{};
  bool ok = ::fchmod(file.get(), ::stat(path.c_str(), &old) == 0 ? old.st_mode & ACCESSPERMS : kNewFileMode) == 0;
  while (ok && !text.empty()) {
    const ssize_t written = ::write(file.get(), text.data(), text.size());
    ok = written > 0;
    if (ok) text.remove_prefix(static_cast<size_t>(written));
  }
  if (ok && ::fsync(file.get()) == 0 && ::rename(temporary.c_str(), path.c_str()) == 0) return;
  const std::string reason = errno_text();
  ::unlink(temporary.c_str());
  fail_to_write(path, reason);
}

/// The file to replace, in a folder that exists. A link to a shared profile stays a link.
fs::path writable_path(const Configuration& settings) {
  const fs::path given = profile_path(settings);
  if (given.empty()) {
    throw SourceError("there is no place for the cost profile. Set state.directory or optimizer.profile.");
  }
  std::error_code error;
  fs::path path = fs::absolute(given, error);
  if (!error) path = fs::weakly_canonical(path, error);
  if (!error && !is_named(settings) && fs::create_directories(path.parent_path(), error)) {
    fs::permissions(path.parent_path(), fs::perms::owner_all, error);
  }
  if (error) fail_to_write(given, error.message());
  if (::access(path.parent_path().c_str(), W_OK) != 0) fail_to_write(given, errno_text());
  return path;
}

/// A speed-up that was measured on other threads says only this much.
std::optional<double> cores_for(const CostProfileEntry& entry, int64_t threads) {
  const std::optional<double>& cores = entry.calibration.cores;
  if (!cores || !entry.threads) return cores;
  return threads > *entry.threads ? std::nullopt : std::optional(std::min(*cores, static_cast<double>(threads)));
}

}  // namespace

std::string profile_key(std::string_view identity) { return std::string(trim(identity.substr(0, identity.find('/')))); }

void apply_cost_profile(const Configuration& settings, std::vector<PlatformChoice>& platforms, Report& report) {
  const fs::path path = profile_path(settings);
  if (path.empty()) return;
  std::optional<CostProfile> profile;
  try {
    profile = read_profile(path);
    if (!profile && is_named(settings)) throw UnusableProfile("does not exist", false);
  } catch (const UnusableProfile& error) {
    report.warnings.push_back(about(path, error.what()) + ". The built-in costs are used.");
  }
  if (!profile) return;

  std::vector<std::string> names;
  for (PlatformChoice& choice : platforms) {
    auto found = profile->find(choice.identity);
    if (found == profile->end()) found = profile->find(profile_key(choice.identity));
    if (found == profile->end()) continue;
    choice.calibration = found->second.calibration;
    choice.calibration.cores = cores_for(found->second, settings.count("threads"));
    names.push_back(choice.platform->name());
  }
  if (names.empty()) return;
  report.remarks.push_back(
      printable(fmt::format("The cost profile {} gives the costs of {}.", path.string(), join(names, ", "))));
}

void update_cost_profile(const Configuration& settings, const CostProfile& entries) {
  const fs::path path = writable_path(settings);
  const FileDescriptor directory(::open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  lock(directory, path);
  CostProfile profile;
  try {
    profile = read_profile(path).value_or(CostProfile());
  } catch (const UnusableProfile& error) {
    // A file that the user named may be their own work, or no profile at all.
    if (!error.damaged || is_named(settings)) {
      throw SourceError(about(path, error.what()) + ". Remove it, or name another file with optimizer.profile.");
    }
  }
  if (entries.empty()) return;
  for (const auto& [key, entry] : entries) profile[key] = entry;
  replace_file(path, cost_profile_json(profile));
}

void remove_cost_profile(const Configuration& settings) {
  const fs::path path = profile_path(settings);
  if (path.empty()) return;
  try {
    if (is_named(settings)) read_profile(path);
  } catch (const UnusableProfile& error) {
    throw SourceError(about(path, error.what()) + ". It may be another kind of file, so it was not removed.");
  }
  if (::unlink(path.c_str()) != 0 && errno != ENOENT && errno != ENOTDIR) {
    throw SourceError(about(path, "cannot be removed: " + errno_text()));
  }
}

}  // namespace dalang
