#include "dalang/worker/wire.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <csignal>
#include <cstring>
#include <mutex>

#include "dalang/worker/message_head.h"

namespace dalang::worker {
namespace {

static_assert(std::endian::native == std::endian::little, "a head's length is sent as it lies in memory");

constexpr size_t kMostHeadBytes = 16 << 20;
constexpr size_t kMostPartBytes = size_t{1} << 40;
constexpr size_t kAlignment = 64;
/// malloc() reuses smaller blocks itself. Larger ones it maps anew, and each of their pages then faults.
constexpr size_t kLeastReusedBytes = 64 << 10;
constexpr size_t kMostSpareBytes = 16 << 20;
/// Each lent piece takes whole pages of the pipe's room.
constexpr size_t kLeastLentBytes = 32 << 10;

[[noreturn]] void fail_with_errno() { throw WireError(std::generic_category().message(errno), errno == EPIPE); }

void await(const Wire::Wait& wait, int descriptor, short events) {
  if (wait) return wait(descriptor, events);
  pollfd polled{descriptor, events, 0};
  ::poll(&polled, 1, -1);
}

/// Keeps a write to a closed pipe from ending the process, whatever that does with SIGPIPE.
class SigpipeGuard {
 public:
  SigpipeGuard() {
    sigemptyset(&only_);
    sigaddset(&only_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &only_, &before_);
  }
  SigpipeGuard(const SigpipeGuard&) = delete;
  SigpipeGuard& operator=(const SigpipeGuard&) = delete;
  ~SigpipeGuard() {
    if (sigismember(&before_, SIGPIPE) != 0) return;
    const timespec now{};
    sigtimedwait(&only_, nullptr, &now);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t only_{};
  sigset_t before_{};
};

void write_all(int descriptor, std::span<iovec> pieces, bool lent, const Wire::Wait& wait) {
  while (!pieces.empty()) {
    const int count = static_cast<int>(std::min<size_t>(pieces.size(), IOV_MAX));
    const ssize_t written = lent ? ::vmsplice(descriptor, pieces.data(), count, SPLICE_F_NONBLOCK)
                                 : ::writev(descriptor, pieces.data(), count);
    if (written < 0) {
      if (errno == EAGAIN) {
        await(wait, descriptor, POLLOUT);
      } else if (lent && errno != EINTR && errno != EPIPE) {
        lent = false;  // Some sandboxes forbid vmsplice().
      } else if (errno != EINTR) {
        fail_with_errno();
      }
      continue;
    }
    auto left = static_cast<size_t>(written);
    for (; !pieces.empty() && left >= pieces[0].iov_len; pieces = pieces.subspan(1)) left -= pieces[0].iov_len;
    if (left > 0) pieces[0] = {static_cast<char*>(pieces[0].iov_base) + left, pieces[0].iov_len - left};
  }
}

void write_message(int descriptor, const WireMessage& message, bool lends, const Wire::Wait& wait) {
  std::string head = write_head(message);
  if (head.size() > kMostHeadBytes) {
    throw QueryError("the arguments of a worker's functions are longer than 16 MiB. Pass large data as a broadcast.");
  }
  auto length = static_cast<uint32_t>(head.size());
  const SigpipeGuard guard;
  std::vector<iovec> copied = {{&length, sizeof length}, {head.data(), head.size()}};
  for (const SharedBytes& part : message.parts) {
    for (const std::string_view bytes : part.pieces) {
      iovec piece{const_cast<char*>(bytes.data()), bytes.size()};
      if (!lends || bytes.size() < kLeastLentBytes) {
        copied.push_back(piece);
        continue;
      }
      write_all(descriptor, copied, false, wait);
      copied.clear();
      write_all(descriptor, {&piece, 1}, true, wait);
    }
  }
  write_all(descriptor, copied, false, wait);
}

/// Gives fewer bytes than `size` only at the end of the pipe.
size_t read_up_to(int descriptor, void* into, size_t size, const Wire::Wait& wait) {
  size_t done = 0;
  while (done < size) {
    const ssize_t count = ::read(descriptor, static_cast<char*>(into) + done, size - done);
    if (count == 0) break;
    if (count > 0) {
      done += static_cast<size_t>(count);
    } else if (errno == EAGAIN) {
      await(wait, descriptor, POLLIN);
    } else if (errno != EINTR) {
      fail_with_errno();
    }
  }
  return done;
}

void read_all(int descriptor, void* into, size_t size, const Wire::Wait& wait) {
  if (read_up_to(descriptor, into, size, wait) < size) throw WireError("the pipe was closed within a message", true);
}

}  // namespace

class Wire::Blocks : public std::enable_shared_from_this<Blocks> {
 public:
  ~Blocks() {
    for (const auto& [size, block] : spare_) std::free(block);
  }

  std::shared_ptr<void> take(size_t bytes) {
    if (bytes > kMostPartBytes) fail_for(bytes);
    // Few sizes make reuse likely, and these waste at most an eighth.
    const size_t step = std::max(std::bit_floor(bytes) / 8, kAlignment);
    const size_t size = (bytes / step + 1) * step;
    void* block = size >= kLeastReusedBytes ? reuse(size) : nullptr;
    if (block == nullptr) block = std::aligned_alloc(kAlignment, size);
    if (block == nullptr) fail_for(bytes);
    return {block, [owner = weak_from_this(), size](void* used) {
              const auto blocks = size >= kLeastReusedBytes ? owner.lock() : nullptr;
              blocks ? blocks->keep(size, used) : std::free(used);
            }};
  }

 private:
  using Spare = std::pair<size_t, void*>;

  [[noreturn]] static void fail_for(size_t bytes) {
    throw WireError(fmt::format("a part of {} bytes does not fit in memory", bytes), false);
  }

  /// The one that was used last is the likeliest to be in a cache.
  void* reuse(size_t size) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(spare_, size, &Spare::first);
    if (found == spare_.end()) return nullptr;
    void* block = found->second;
    spare_.erase(found);
    spare_bytes_ -= size;
    return block;
  }

  void keep(size_t size, void* block) {
    const std::scoped_lock lock(mutex_);
    spare_.emplace(spare_.begin(), size, block);
    for (spare_bytes_ += size; spare_bytes_ > kMostSpareBytes; spare_.pop_back()) {
      spare_bytes_ -= spare_.back().first;
      std::free(spare_.back().second);
    }
  }

  std::mutex mutex_;
  std::vector<Spare> spare_;  ///< The latest first.
  size_t spare_bytes_ = 0;
};

Wire::Wire(int input, int output) : input_(input), output_(output), blocks_(std::make_shared<Blocks>()) {}

Wire::~Wire() = default;

void Wire::send(const WireMessage& message, const Wait& wait) { write_message(output_, message, false, wait); }

void Wire::lend(const WireMessage& message, const Wait& wait) { write_message(output_, message, true, wait); }

std::optional<WireMessage> Wire::receive(const Wait& wait) {
  uint32_t length = 0;
  const size_t first = read_up_to(input_, &length, sizeof length, wait);
  if (first == 0) return std::nullopt;
  if (first < sizeof length) throw WireError("the pipe was closed within a message", true);
  if (length > kMostHeadBytes) throw WireError("its bytes do not start as a message does", false);
  std::string text(length, '\0');
  read_all(input_, text.data(), text.size(), wait);
  auto [message, part_bytes] = read_head(text);
  for (const size_t bytes : part_bytes) {
    std::shared_ptr<void> block = blocks_->take(bytes);
    read_all(input_, block.get(), bytes, wait);
    const std::string_view piece(static_cast<const char*>(block.get()), bytes);
    message.parts.push_back({{piece}, std::move(block)});
  }
  return std::move(message);
}

}  // namespace dalang::worker
