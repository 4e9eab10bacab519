#include "dalang/platform/database_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int kMostLinks = 40;
constexpr auto kLongestPause = 32ms;

bool is_missing(const fs::path& path) {
  std::error_code error;
  return fs::status(path, error).type() == fs::file_type::not_found;
}

void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

bool LockWait::until(const std::function<bool()>& attempt) const {
  const auto start = std::chrono::steady_clock::now();
  for (auto pause = 1ms; !attempt(); pause = std::min(2 * pause, kLongestPause)) {
    if (stop.stop_requested()) throw Cancelled();
    if (limit.count() != 0 && std::chrono::steady_clock::now() - start >= limit) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

fs::path resolved_path(const fs::path& path) {
  std::error_code error;
  fs::path followed = fs::absolute(path, error);
  for (int links = 0; links < kMostLinks && fs::is_symlink(followed, error); ++links) {
    followed = followed.parent_path() / fs::read_symlink(followed, error);
  }
  const fs::path canonical = fs::weakly_canonical(followed, error);
  return error ? followed : canonical;
}

NewDatabaseFile::NewDatabaseFile(std::string source, fs::path path)
    : source_(std::move(source)),
      path_(std::move(path)),
      folder_(path_.parent_path() / fmt::format(".{}.dalang-new", path_.filename().string())) {}

std::unique_ptr<NewDatabaseFile> NewDatabaseFile::claim(const std::string& source, const fs::path& path,
                                                        const LockWait& wait) {
  std::unique_ptr<NewDatabaseFile> file(new NewDatabaseFile(source, resolved_path(path)));
  std::error_code ignored;
  if (!is_missing(file->path_)) {
    // A process may have been killed just after it published the file.
    if (fs::exists(file->folder_, ignored) && ::access(file->folder_.c_str(), W_OK) == 0) file->try_lock();
    return nullptr;
  }
  if (!wait.until([&] { return file->try_lock(); })) {
    throw TransientError(
        fmt::format("source {0} ({1}): the database is locked by another job, which is making it. Try "
                    "again later, or raise sources.{0}.lock_timeout.",
                    source, printable(path.string())));
  }
  if (!is_missing(file->path_)) return nullptr;
  for (const auto& left : fs::directory_iterator(file->folder_, ignored)) fs::remove_all(left.path(), ignored);
  if (!is_missing(file->draft())) file->fail(EACCES);
  return file;
}

NewDatabaseFile::~NewDatabaseFile() {
  if (lock_ < 0) return;
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
  ::close(lock_);
}

bool NewDatabaseFile::try_lock() {
  if (::mkdir(folder_.c_str(), S_IRWXU) != 0 && errno != EEXIST) fail(errno);
  const int folder = ::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0 && errno == ENOENT) return false;
  if (folder < 0) fail(errno);
  const int error = ::flock(folder, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
  // The last holder removes the folder before it lets go, and the lock on that one means nothing.
  struct stat held{};
  struct stat named{};
  if (error == 0 && ::fstat(folder, &held) == 0 && ::lstat(folder_.c_str(), &named) == 0 &&
      held.st_ino == named.st_ino) {
    lock_ = folder;
    return true;
  }
  ::close(folder);
  if (error != 0 && error != EWOULDBLOCK) fail(error);
  return false;
}

void NewDatabaseFile::publish(const std::vector<std::string>& journal_suffixes) {
  const auto refuse_existing = [&] {
    throw TransientError(fmt::format("source {} ({}): another program made the file meanwhile. Run the job again.",
                                     source_, printable(path_.string())));
  };
  if (!is_missing(path_)) refuse_existing();
  for (const std::string& suffix : journal_suffixes) {
    if (::unlink((path_.string() + suffix).c_str()) != 0 && errno != ENOENT) fail(errno);
  }
  // A link never replaces a file, but not every file system has links.
  if (::link(draft().c_str(), path_.c_str()) == 0) {
    ::unlink(draft().c_str());
  } else if (errno == EEXIST) {
    refuse_existing();
  } else if (::rename(draft().c_str(), path_.c_str()) != 0) {
    fail(errno);
  }
  sync_folder(path_.parent_path());
}

void NewDatabaseFile::fail(int error) const {
  const std::string cause = error == ENOENT ? "its folder does not exist" : std::generic_category().message(error);
  throw SourceError(
      fmt::format("source {} ({}): cannot make the file: {}.", source_, printable(path_.string()), cause));
}

}  // namespace dalang
