#pragma once

#include <limits>

#include "waiter.h"

namespace dalang::postgres {

/// How long a connection's round trips take, from exchanges that are made anyway.
///
/// The kernel's timing of the handshake does not suffer from busy cores, but ends at the first proxy or tunnel. Timed
/// exchanges reach the server, but include waits for a core at both ends, so the quickest counts.
class Link {
 public:
  Link() = default;
  /// `socket` has just connected.
  explicit Link(int socket);

  /// The answer to a request has just come.
  void note_exchange(Clock::time_point sent);
  /// The port that the server sees us at, or 0. If it is ours, nothing stands between.
  void note_client_port(int port) { is_direct_ = port != 0 && port == own_port_; }

  double round_trip_ms() const;
  /// Whether busy cores could explain the time as well as a slow link.
  bool is_in_doubt() const;

 private:
  int own_port_ = 0;
  bool is_direct_ = false;
  double handshake_ms_ = 0;
  double quickest_ms_ = std::numeric_limits<double>::infinity();
};

}  // namespace dalang::postgres
