// Wayang's properties and Calcite's models as our settings. Any line may hold a password, so messages give places.
#pragma once

#include "dalang/settings.h"

namespace dalang {

struct ImportedSettings {
  std::vector<Settings::Entry> entries;
  std::vector<std::string> ignored;  ///< What has no meaning here and is not mere tuning, in words, with its place.
};

/// These throw UsageError. `path` is where `text` comes from.
ImportedSettings import_wayang_properties(std::string_view text, const std::filesystem::path& path);
ImportedSettings import_calcite_model(std::string_view text, const std::filesystem::path& path);

}  // namespace dalang
