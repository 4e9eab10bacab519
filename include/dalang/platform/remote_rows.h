// A stage's result that stays with its platform, so that the next stage can read it without this process.
#pragma once

#include "dalang/platform/batch.h"

namespace DALANG_API dalang {

/// Rows in a channel that a platform owns: a relation that it keeps, or a query that it has not run yet. A platform
/// derives from this, and a consumer looks for a kind that it knows. Its destructor drops what was kept. It does not
/// outlive its platform's session, but may outlive the plan. Many threads may use it.
class RemoteRows {
 public:
  virtual ~RemoteRows() = default;

  /// Brings the rows here, as the stage would have given them. Any consumer can fall back on this.
  virtual void fetch(BatchSink& sink, const std::stop_token& stop) const = 0;
  /// Nothing if they have not been counted. It must not wait. Only counted rows can lead to a new plan. It is asked
  /// again once the consumers have ended.
  virtual std::optional<int64_t> rows() const { return std::nullopt; }
  /// The same rows with these columns, in this order, as a loop's variable needs them. With none, they have the one
  /// Boolean of channel_fields(). The result keeps what it needs alive. If it is null, the rows are fetched instead.
  virtual std::shared_ptr<const RemoteRows> select(const std::vector<size_t>& /*columns*/) const { return nullptr; }
};

}  // namespace DALANG_API dalang
