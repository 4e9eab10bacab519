#include "output/destination.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <climits>
#include <thread>

#include "dalang/text.h"

namespace dalang {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferBytes = size_t{64} << 10;
/// How soon a wait for a pipe's reader notices that the job was cancelled.
constexpr int kPollMilliseconds = 50;

/// A link stays a link, even one that leads to no file yet.
fs::path follow_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

}  // namespace

Destination::Destination(const Output& output, std::stop_token stop)
    : name_(output.path.empty() ? "standard output" : printable(output.path.string())),
      stop_(std::move(stop)),
      before_terminal_write_(output.before_terminal_write) {
  if (!output.path.empty() && output.path != "/dev/stdout") {
    try {
      const auto status = fs::status(output.path);
      if (fs::is_regular_file(status) || !fs::exists(status)) {
        open_staging_file(output.path, status);
      } else {
        open_device(output.path, fs::is_fifo(status));
      }
    } catch (const std::system_error& error) {
      fail(error.code().message());
    }
  }
  struct stat info{};
  is_pipe_ = ::fstat(descriptor_, &info) == 0 && (S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode));
}

void Destination::open_staging_file(const fs::path& path, const fs::file_status& status) {
  target_ = follow_links(fs::absolute(path));
  if (fs::exists(status)) {
    // Renaming needs no right to the file itself, but a file that is read-only is meant to stay.
    if (::access(target_.c_str(), W_OK) != 0) fail(errno_text());
    target_mode_ = status.permissions();
  }
  descriptor_ = staging_.emplace(target_.parent_path(), target_mode_ ? 0600 : 0666).descriptor();
}

void Destination::open_device(const fs::path& path, bool is_pipe) {
  // Opening a named pipe waits for a reader, which only this way can be cancelled.
  while (!(device_ = FileDescriptor(::open(path.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)))) {
    if (!is_pipe || errno != ENXIO) fail(errno_text());
    if (stop_.stop_requested()) throw Cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(kPollMilliseconds));
  }
  descriptor_ = device_.get();
}

std::optional<size_t> Destination::terminal_width() const {
  winsize size{};
  if (::ioctl(descriptor_, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return std::nullopt;
  return size.ws_col;
}

void Destination::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() < kBufferBytes) {
    buffer_ += bytes;
    return;
  }
  flush();
  send(bytes);
}

void Destination::flush() {
  send(buffer_);
  buffer_.clear();
}

bool Destination::restart() {
  buffer_.clear();
  return staging_ ? ::ftruncate(descriptor_, 0) == 0 : !has_sent_;
}

void Destination::commit() {
  flush();
  if (!staging_) return;
  try {
    if (target_mode_) fs::permissions(staging_->path(), *target_mode_);
    staging_->move_to(target_);
  } catch (const std::system_error& error) {
    fail(error.code().message());
  }
}

void Destination::send(std::string_view bytes) {
  if (bytes.empty()) return;
  if (!std::exchange(has_sent_, true) && before_terminal_write_ && ::isatty(descriptor_) != 0) before_terminal_write_();
  while (!bytes.empty()) {
    // A pipe that is writable takes PIPE_BUF bytes without blocking, so a stalled reader cannot hold up a cancel.
    if (is_pipe_) wait_until_writable();
    const auto count =
        ::write(descriptor_, bytes.data(), is_pipe_ ? std::min<size_t>(bytes.size(), PIPE_BUF) : bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EPIPE) {
      throw PipeClosed();
    } else if (errno == EAGAIN) {
      wait_until_writable();
    } else if (errno != EINTR) {
      fail(errno_text());
    }
  }
}

void Destination::wait_until_writable() const {
  pollfd request{descriptor_, POLLOUT, 0};
  while (!stop_.stop_requested()) {
    if (::poll(&request, 1, kPollMilliseconds) > 0) return;
  }
  throw Cancelled();
}

void Destination::fail(const std::string& reason) const {
  throw SourceError(fmt::format("cannot write {}: {}", name_, reason));
}

void write_text(std::string_view text, const fs::path& path) {
  try {
    Destination destination({.path = path}, {});
    destination.write(text);
    destination.commit();
  } catch (const PipeClosed&) {
    return;  // The reader has all that it wants.
  }
}

}  // namespace dalang
