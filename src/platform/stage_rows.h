// All the rows of a stage, wherever they are.
#pragma once

#include <condition_variable>

#include "dalang/platform/channel.h"
#include "dalang/platform/remote_rows.h"
#include "dalang/platform/storage.h"

namespace dalang {

using SharedRows = std::shared_ptr<const HeldRows>;

/// Rows that a stage left with a platform, and the copy here once one is needed. Many threads may use it.
class LeftRows {
 public:
  LeftRows(std::shared_ptr<const RemoteRows> remote, Channel channel, std::vector<Field> fields, Storage storage)
      : remote_(std::move(remote)),
        channel_(std::move(channel)),
        fields_(std::move(fields)),
        storage_(std::move(storage)) {}

  const std::shared_ptr<const RemoteRows>& remote() const { return remote_; }
  const Channel& channel() const { return channel_; }
  std::optional<int64_t> count() const;

  /// The rows travel once, however many ask. Throws the platform's errors, and Cancelled.
  SharedRows fetch(const std::stop_token& stop) const;
  int64_t fetched_bytes() const { return bytes_; }

 private:
  const std::shared_ptr<const RemoteRows> remote_;
  const Channel channel_;
  const std::vector<Field> fields_;
  const Storage storage_;

  mutable std::atomic<int64_t> bytes_ = 0;
  mutable std::mutex mutex_;  ///< Guards what follows.
  mutable std::condition_variable_any changed_;
  mutable bool fetching_ = false;
  mutable SharedRows fetched_;
};

/// The same rows may be in both places.
struct StageRows {
  SharedRows here{};
  std::shared_ptr<const LeftRows> left{};

  explicit operator bool() const { return here || left; }
  /// Nothing if no one has counted them.
  std::optional<int64_t> count() const { return here ? here->rows() : left ? left->count() : std::nullopt; }
  /// As LeftRows::fetch, unless they are here.
  SharedRows fetch(const std::stop_token& stop) const { return here ? here : left->fetch(stop); }
};

}  // namespace dalang
