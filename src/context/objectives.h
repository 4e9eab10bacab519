// The built-in objectives, and the choice among them and those of plugins.
#pragma once

#include "dalang/platform/plugin.h"
#include "dalang/report.h"

namespace dalang {

struct ContextState;

/// The values that `optimizer.objective` takes.
std::vector<std::string> objective_names(const std::vector<Plugin>& plugins);

/// The keys for money and energy that a platform has: under its kind if it is embedded, else under `sources.NAME`.
std::vector<SettingSpec> price_settings(bool embedded);
/// False for a kind of source that its plugin's embedded engine reads, such as files. That engine's prices hold.
bool has_own_prices(const SourceKind& kind, const std::vector<Plugin>& plugins);

/// The cost model that `optimizer.objective` names, which is empty for time. Names it in the report.
/// It and the model throw UsageError.
CostModel chosen_objective(const ContextState& context, const Configuration& settings, Report& report);

}  // namespace dalang
