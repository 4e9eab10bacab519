#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "dalang/argument.h"

namespace dalang::plans {

/// The members of a JSON object, each of a known kind. It throws QueryError, which names the key.
class ObjectReader {
 public:
  /// `json` must outlive it. `what` starts the error if that is no object.
  ObjectReader(const nlohmann::json& json, const std::string& what);

  void allow_only(const std::vector<std::string>& keys) const;
  bool has(const std::string& key) const;
  bool has_object(const std::string& key) const;

  int64_t integer(const std::string& key) const;
  double number(const std::string& key) const;
  /// It is not empty, and has no zero byte.
  std::string name(const std::string& key) const;
  const nlohmann::json& list(const std::string& key) const;
  ObjectReader object(const std::string& key) const;
  /// These two take a missing key for an empty value.
  std::vector<std::string> names(const std::string& key) const;
  Arguments values(const std::string& key) const;

  /// All of its members as values, but for some.
  Arguments values_but(const std::vector<std::string_view>& keys) const;

 private:
  const nlohmann::json& member(const std::string& key) const;

  const nlohmann::json* json_;
};

}  // namespace dalang::plans
