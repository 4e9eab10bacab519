#pragma once

#include <mutex>

#include "connection.h"

namespace dalang::postgres {

/// A source's connections between a context's jobs, outside any transaction. Many threads may use it.
class KeptConnections {
 public:
  /// The one that has waited least, which may have died meanwhile; or null.
  std::unique_ptr<Connection> take(const Source& source);
  /// Ends the connection's transaction without waiting, or closes it if `most` are kept. It does not throw.
  void keep(std::unique_ptr<Connection> connection, size_t most, const Patience& patience);
  void clear();

 private:
  struct Kept {
    std::unique_ptr<Connection> connection;
    Clock::time_point since;
  };

  std::mutex mutex_;
  std::vector<Kept> kept_;  ///< The oldest is first.
};

}  // namespace dalang::postgres
