#include "learning/track_record.h"

#include "learning/hashing.h"

namespace dalang {
namespace {

// Less than both of these may be noise.
constexpr double kSlowerFactor = 1.5;
constexpr double kSlowerMs = 100;
/// Then advice gets another chance, since it changes, and the slow run may have been bad luck.
constexpr int64_t kDistrustSeconds = 7 * int64_t{86'400};

bool is_clearly_slower(double ms, const Experience& rival) {
  return ms > kSlowerFactor * rival.value && ms > rival.value + kSlowerMs;
}

}  // namespace

TrackRecord::TrackRecord(RunLog& log, uint64_t job, int64_t now)
    : log_(log), advised_key_(hash_pair(job, 0)), rival_key_(hash_pair(job, 1)), rival_(log.find(rival_key_, now)) {
  const std::optional<Experience> advised = log.find(advised_key_, now);
  if (!advised || !rival_ || now - advised->time > kDistrustSeconds) return;
  trusts_advice_ = advised->stamp == rival_->stamp || !is_clearly_slower(advised->value, *rival_);
}

std::vector<Sighting> TrackRecord::sightings(uint64_t plan, double ms, bool finished) const {
  std::vector<Sighting> seen;
  const auto add = [&](uint64_t key) {
    seen.push_back({.kind = Sighting::Kind::Run, .key = key, .value = ms, .stamp = plan});
  };
  if (!finished && !(rival_ && is_clearly_slower(ms, *rival_))) return seen;
  if (trusts_advice_) add(advised_key_);
  if (!trusts_advice_ || !rival_ || ms < rival_->value || log_.has_stamp(*rival_, plan)) add(rival_key_);
  return seen;
}

}  // namespace dalang
