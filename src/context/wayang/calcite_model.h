// The schemas of a Calcite model, as sources.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "context/wayang/jdbc.h"
#include "context/wayang/model_json.h"

namespace dalang {

struct ModelSchema {
  std::string name;
  std::string place;
  /// For a database. It is not a target yet, since Wayang's properties may replace parts of it.
  std::optional<JdbcConnection> jdbc;
  std::map<std::string, std::string> settings;  ///< For files: the keys under `sources.NAME.`.
};

struct CalciteModel {
  std::vector<ModelSchema> schemas;
  std::string default_schema;
  std::string default_schema_place;
};

/// Takes a model as it is, or inside Wayang's `{"calcite": ...}`. Relative paths start from `base`. Throws UsageError.
CalciteModel read_calcite_model(const ModelNode& root, const std::filesystem::path& base);

}  // namespace dalang
