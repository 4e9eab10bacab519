// The file in which `dalang calibrate` keeps what it measured.
#pragma once

#include "dalang/report.h"
#include "optimizer/optimizer.h"

namespace dalang {

struct CostProfileEntry {
  Calibration calibration;
  std::optional<int64_t> threads;  ///< The setting under which `cores` was measured, if that limits them.
};

/// By profile_key().
using CostProfile = std::map<std::string, CostProfileEntry>;

/// A platform's identity up to the first slash. So a server's databases share an entry, as do all files of one kind.
std::string profile_key(std::string_view identity);
/// What makes no sense in the entry, if anything.
std::optional<std::string> nonsense_in(const CostProfileEntry& entry);

/// Gives each platform its calibration. A damaged profile costs a warning.
void apply_cost_profile(const Configuration& settings, std::vector<PlatformChoice>& platforms, Report& report);

/// Adds these entries to the stored ones, or replaces them, all at once. With none, it only checks that it could.
/// Throws SourceError.
void update_cost_profile(const Configuration& settings, const CostProfile& entries);
/// Throws SourceError.
void remove_cost_profile(const Configuration& settings);

}  // namespace dalang
