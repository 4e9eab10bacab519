#include "kept_connections.h"

namespace dalang::postgres {
namespace {

/// Some firewalls forget a connection that has been silent for four minutes.
constexpr std::chrono::minutes kLongestIdle{3};

}  // namespace

std::unique_ptr<Connection> KeptConnections::take(const Source& source) {
  const std::lock_guard lock(mutex_);
  std::erase_if(kept_, [&](const Kept& kept) {
    return source.idle_connections == 0 || Clock::now() - kept.since > kLongestIdle;
  });
  if (kept_.empty()) return nullptr;
  auto connection = std::move(kept_.back().connection);
  kept_.pop_back();
  connection->serve(source);
  return connection;
}

void KeptConnections::keep(std::unique_ptr<Connection> connection, size_t most, const Patience& patience) {
  if (most == 0) return;
  try {
    connection->abandon(patience);
    if (connection->is_in_transaction()) connection->send_ahead("ROLLBACK", patience);
    const std::lock_guard lock(mutex_);
    kept_.push_back({std::move(connection), Clock::now()});
    while (kept_.size() > most) kept_.erase(kept_.begin());
  } catch (const std::exception&) {
    return;  // Closing it ends the transaction too.
  }
}

void KeptConnections::clear() {
  const std::lock_guard lock(mutex_);
  kept_.clear();
}

}  // namespace dalang::postgres
