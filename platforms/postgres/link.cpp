#include "link.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cmath>

namespace dalang::postgres {
namespace {

/// Waking a process at each end.
constexpr double kLeastTripMs = 0.05;
constexpr double kNegligibleMs = 0.5;
/// A process that wakes rarely waits longer for a core several times in a row.
constexpr double kLongestWaitForCoreMs = 8;

}  // namespace

Link::Link(int socket) {
  // The port is at the same place in both families' addresses.
  sockaddr_in6 address{};
  socklen_t size = sizeof(address);
  if (getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0) return;
  if (address.sin6_family != AF_INET && address.sin6_family != AF_INET6) return;
  tcp_info info{};
  size = sizeof(info);
  if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return;
  own_port_ = ntohs(address.sin6_port);
  handshake_ms_ = info.tcpi_rtt / 1e3;
}

void Link::note_exchange(Clock::time_point sent) {
  quickest_ms_ = std::min(quickest_ms_, std::chrono::duration<double, std::milli>(Clock::now() - sent).count());
}

double Link::round_trip_ms() const {
  const bool by_handshake = is_direct_ || std::isinf(quickest_ms_);
  return std::max(by_handshake ? std::min(handshake_ms_, quickest_ms_) : quickest_ms_, kLeastTripMs);
}

bool Link::is_in_doubt() const {
  return !is_direct_ && quickest_ms_ > 2 * handshake_ms_ + kNegligibleMs && quickest_ms_ < kLongestWaitForCoreMs;
}

}  // namespace dalang::postgres
