#include "context/wayang/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "context/setting_values.h"
#include "context/wayang/calcite_model.h"
#include "context/wayang/java_properties.h"
#include "context/wayang/java_text.h"
#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang {
namespace {

/// The starts of keys that tune Wayang's optimizer, logs and engines, none of which changes an answer.
constexpr std::array<std::string_view, 14> kTuning = {
    "wayang.core.optimizer.", "wayang.core.fallback.",
    "wayang.core.log.",       "wayang.java.",
    "wayang.spark.",          "wayang.flink.",
    "wayang.giraph.",         "wayang.graphchi.",
    "wayang.tensorflow.",     "wayang.profiler.",
    "wayang.postgres.",       "wayang.sqlite3.",
    "wayang.genericjdbc.",    "log4j.",
};

bool is_tuning(const std::string& key, const std::string& value) {
  if (key.find(".jdbc.") != std::string::npos) return key.ends_with(".driverName");
  if (key.starts_with("spark.")) return key != "spark.master" && !key.starts_with("spark.sql.");
  if (key.starts_with("wayang.core.") && equals_ignoring_case(trim(value), "false")) return true;
  return std::ranges::any_of(kTuning, [&](std::string_view start) { return key.starts_with(start); });
}

/// A line that was meant to continue the one before is a key too, and may be a password.
std::string shown_key(const std::string& key) {
  const bool is_key = key.starts_with("wayang.") || key.starts_with("spark.");
  return is_key ? printable(key) : "a key that is not Wayang's";
}

ImportedSettings settings_of(const CalciteModel& model) {
  ImportedSettings imported;
  for (const auto& schema : model.schemas) {
    if (schema.name.find_first_of(".:/@=") != std::string::npos) {
      throw UsageError(schema.place + ": the name of a schema can have none of . : / @ =");
    }
    auto settings = schema.settings;
    if (schema.jdbc) {
      const auto [target, ignored] = jdbc_target(*schema.jdbc);
      settings["target"] = target;
      for (const auto& what : ignored)
        imported.ignored.push_back(fmt::format("{} of {}", what, quoted_if_safe(schema.name)));
    }
    for (const auto& [key, value] : settings) {
      if (!value.empty()) imported.entries.push_back({"sources." + schema.name + "." + key, value, schema.place});
    }
  }
  const auto is_default = [&](const ModelSchema& s) { return equals_ignoring_case(s.name, model.default_schema); };
  if (std::ranges::any_of(model.schemas, is_default)) {
    imported.entries.push_back({"default_source", model.default_schema, model.default_schema_place});
  } else if (!model.default_schema.empty()) {
    // Models that Wayang accepts have this fault.
    imported.ignored.push_back(
        fmt::format("defaultSchema {}, which is no schema", quoted_if_safe(model.default_schema)));
  }
  return imported;
}

class PropertiesReader {
 public:
  PropertiesReader(std::string_view text, std::string file)
      : file_(std::move(file)), unread_(parse_java_properties(text, file_)) {}

  ImportedSettings read() {
    if (const auto skip = take("wayang.core.debug.skipexecution"); skip && to_lower(trim(skip->value)) == "true") {
      throw UsageError(place(*skip) + ": wayang.core.debug.skipexecution is not supported. Use dalang explain.");
    }
    CalciteModel model = inline_model();
    for (const auto& platform : jdbc_platforms()) add_database(platform, model);
    ImportedSettings imported = settings_of(model);

    if (const auto found = unread_.find("wayang.basic.tempdir"); found != unread_.end()) {
      if (const std::string path = without_file_scheme(trim(found->second.value));
          path.find("://") == std::string::npos) {
        imported.entries.push_back({"temp.directory", path, place(found->second)});
        unread_.erase(found);
      }
    }
    if (const auto remote = take("spark.remote")) {
      imported.entries.push_back({"spark.remote", std::string(trim(remote->value)), place(*remote)});
    }
    std::map<size_t, std::string> by_line;
    for (const auto& [key, property] : unread_) {
      if (!is_tuning(key, property.value)) by_line[property.line] = shown_key(key);
    }
    for (const auto& [line, key] : by_line) imported.ignored.push_back(fmt::format("{} (line {})", key, line));
    return imported;
  }

 private:
  std::string place(const JavaProperty& property) const { return fmt::format("{}, line {}", file_, property.line); }

  std::optional<JavaProperty> take(const std::string& key) {
    auto node = unread_.extract(key);
    return node ? std::optional(std::move(node.mapped())) : std::nullopt;
  }

  /// Calcite starts the paths of an inline model from the working folder.
  CalciteModel inline_model() {
    const auto model = take("wayang.calcite.model");
    if (!model) return {};
    const auto place_in_value = [&](size_t offset) {
      return fmt::format("{}, character {} of wayang.calcite.model", place(*model), offset + 1);
    };
    return read_calcite_model(parse_model_json(model->value, place_in_value), "");
  }

  /// Wayang's own two, and each other NAME with a `wayang.NAME.jdbc.url` that can be attached.
  std::vector<std::string> jdbc_platforms() const {
    std::vector<std::string> platforms = {"postgres", "sqlite3"};
    for (const auto& [key, property] : unread_) {
      const auto parts = split(key, '.');
      if (parts.size() != 4 || key != "wayang." + parts[1] + ".jdbc.url") continue;
      if (is_attachable_jdbc_url(property.value)) platforms.push_back(parts[1]);
    }
    return platforms;
  }

  /// Wayang takes only the tables' columns from the model's connection. It reads their rows through this one.
  void add_database(const std::string& platform, CalciteModel& model) {
    const std::string prefix = "wayang." + platform + ".jdbc.";
    const auto url = take(prefix + "url");
    const std::string address(url ? trim(url->value) : "");
    auto schema =
        std::ranges::find_if(model.schemas, [&](const auto& s) { return equals_ignoring_case(s.name, platform); });
    if (schema == model.schemas.end()) {
      if (!url) return;
      schema = std::ranges::find_if(model.schemas, [&](const auto& s) { return s.jdbc && s.jdbc->url == address; });
    }
    if (url && schema == model.schemas.end()) {
      schema = model.schemas.insert(schema, {platform, place(*url), JdbcConnection()});
    }
    auto& jdbc = schema->jdbc;
    if (!jdbc) {
      if (url) throw UsageError(fmt::format("{}: {} is also a schema of files", place(*url), quoted_if_safe(platform)));
      return;
    }
    if (url) {
      jdbc->url = address;
      jdbc->place = place(*url);
    }
    if (const auto user = take(prefix + "user")) jdbc->user = user->value;
    if (const auto password = take(prefix + "password")) jdbc->password = password->value;
  }

  std::string file_;
  std::map<std::string, JavaProperty> unread_;
};

}  // namespace

ImportedSettings import_wayang_properties(std::string_view text, const std::filesystem::path& path) {
  return PropertiesReader(text, printable(path.string())).read();
}

ImportedSettings import_calcite_model(std::string_view text, const std::filesystem::path& path) {
  const auto place = [&](size_t offset) {
    const std::string_view before = text.substr(0, offset);
    return fmt::format("{}, line {}, column {}", printable(path.string()), std::ranges::count(before, '\n') + 1,
                       utf8_length(before.substr(before.rfind('\n') + 1)) + 1);
  };
  return settings_of(read_calcite_model(parse_model_json(text, place), path.parent_path()));
}

}  // namespace dalang
