// Notices when what was learned has made a query slower.
#pragma once

#include "learning/run_log.h"

namespace dalang {

/// Better estimates can lead to a worse plan, where a formula is wrong. Nothing else would lead away from that plan
/// again, so a query's last run with advice is compared with a run of another plan.
class TrackRecord {
 public:
  /// `job` is the same for runs that should take the same time.
  TrackRecord(RunLog& log, uint64_t job, int64_t now);

  /// If not, this run must be planned without the log.
  bool trusts_advice() const { return trusts_advice_; }
  /// What this run adds. `plan` is a hash. If it did not finish, its time is only a lower bound.
  std::vector<Sighting> sightings(uint64_t plan, double ms, bool finished) const;

 private:
  const RunLog& log_;
  uint64_t advised_key_;
  uint64_t rival_key_;
  /// The fastest plan, or the one without advice if that has run since.
  std::optional<Experience> rival_;
  bool trusts_advice_ = true;
};

}  // namespace dalang
