#include "dalang/platform/plugin.h"

namespace dalang {

std::vector<SettingSpec> database_settings() {
  using enum SettingSpec::Kind;
  return {
      {"pushdown", Choice, "all", "What the database may compute", {"all", "filters"}},
      {"temp_tables", Flag, "true", "Whether a job may create temporary tables"},
      {"max_connections", Count, "4", "The most connections that one job opens", {}, 1, 1024},
      {"statement_timeout", Duration, "0", "How long a statement may run; 0 is no limit"},
      {"lock_timeout", Duration, "30s", "How long a statement may wait for a lock; 0 is no limit"},
  };
}

}  // namespace dalang
