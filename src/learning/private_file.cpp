#include "learning/private_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <thread>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang {
namespace {

namespace fs = std::filesystem;

constexpr auto kLockPatience = std::chrono::seconds(2);
constexpr auto kLockPause = std::chrono::microseconds(500);
/// Opening a pipe would wait for its other end.
constexpr int kFlags = O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW;

[[noreturn]] void fail(std::string_view action, const fs::path& path, const std::string& cause = errno_text()) {
  throw SourceError(fmt::format("cannot {} {}: {}", action, printable(path.string()), cause));
}

struct stat status_of(const FileDescriptor& file, const fs::path& path) {
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) fail("read", path);
  if (!S_ISREG(status.st_mode)) fail("use", path, "it is not a regular file");
  return status;
}

fs::path draft_of(fs::path path) { return path += ".new"; }

void remove_if_there(const fs::path& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) fail("remove", path);
}

}  // namespace

std::optional<PrivateFile> PrivateFile::open(const fs::path& path, Mode mode) {
  FileDescriptor file(::open(path.c_str(), kFlags | (mode == Mode::Read ? O_RDONLY : O_RDWR)));
  if (file) return PrivateFile(path, std::move(file));
  if (errno != ENOENT && errno != ENOTDIR) fail("open", path);
  return std::nullopt;
}

PrivateFile PrivateFile::draft(const fs::path& path) {
  remove_if_there(draft_of(path));
  FileDescriptor file(::open(draft_of(path).c_str(), kFlags | O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR));
  if (!file) fail("write", path);
  return {path, std::move(file)};
}

PrivateFile PrivateFile::lock(const fs::path& path) {
  const auto deadline = std::chrono::steady_clock::now() + kLockPatience;
  do {
    FileDescriptor file(::open(path.c_str(), kFlags | O_RDWR | O_CREAT, S_IRUSR | S_IWUSR));
    if (!file) fail("write", path);
    if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) {
      // Its last holder may have removed it.
      if (status_of(file, path).st_nlink > 0) return {path, std::move(file)};
    } else if (errno != EWOULDBLOCK && errno != EINTR) {
      fail("lock", path);
    }
    std::this_thread::sleep_for(kLockPause);
  } while (std::chrono::steady_clock::now() < deadline);
  fail("lock", path, "another process holds it");
}

void PrivateFile::remove(const fs::path& path) {
  remove_if_there(draft_of(path));
  remove_if_there(path);
}

FileState PrivateFile::state() const {
  const struct stat status = status_of(file_, path_);
  // It is only compared, so it may wrap around.
  const uint64_t modified = static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec;
  return {status.st_size, static_cast<int64_t>(modified)};
}

std::string PrivateFile::read(int64_t offset, size_t bytes) const {
  std::string text(bytes, '\0');
  size_t done = 0;
  while (done < bytes) {
    const ssize_t got = ::pread(file_.get(), text.data() + done, bytes - done, offset + static_cast<int64_t>(done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) fail("read", path_);
    if (got > 0) done += got;
  }
  text.resize(done);
  return text;
}

void PrivateFile::write(int64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(file_.get(), bytes.data(), bytes.size(), offset);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) fail("write", path_);
    bytes.remove_prefix(written);
    offset += written;
  }
}

void PrivateFile::append(std::string_view bytes) {
  const int64_t end = state().bytes;
  try {
    write(end, bytes);
  } catch (const SourceError&) {
    resize(end);
    throw;
  }
}

void PrivateFile::resize(int64_t bytes) {
  if (::ftruncate(file_.get(), bytes) != 0) fail("write", path_);
}

void PrivateFile::publish() {
  if (::rename(draft_of(path_).c_str(), path_.c_str()) != 0) fail("write", path_);
}

void make_private_folder(const fs::path& folder) {
  const auto make = [&] { return ::mkdir(folder.c_str(), S_IRWXU) == 0 || errno == EEXIST; };
  if (make()) return;
  if (errno == ENOENT && folder.has_relative_path() && folder.has_parent_path()) {
    make_private_folder(folder.parent_path());
    if (make()) return;
  }
  fail("make the folder", folder);
}

}  // namespace dalang
