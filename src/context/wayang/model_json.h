// JSON as Calcite reads a model: with comments, single quotes and bare keys.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace dalang {

struct ModelNode {
  /// Numbers and booleans are text too.
  enum class Kind : uint8_t { Null, Text, List, Object };

  Kind kind = Kind::Null;
  std::string place;  ///< Where it starts, for messages.
  std::string key;    ///< In the object that holds it.
  std::string text;
  std::vector<ModelNode> items;  ///< Of a list or an object.

  /// A member, or null if it is missing or null. These throw UsageError if this node or the member has another kind.
  const ModelNode* find(std::string_view name, Kind expected) const;
  /// Empty if the member is missing.
  std::string text_at(std::string_view name) const;
  const std::vector<ModelNode>& list_at(std::string_view name) const;
  /// Also throws if the member is missing or empty.
  std::string required_text(std::string_view name) const;

  [[noreturn]] void reject(const std::string& message) const;
};

/// `place` names an offset in the text. Throws UsageError, which never quotes the text: it may hold a password.
ModelNode parse_model_json(std::string_view text, const std::function<std::string(size_t offset)>& place);

}  // namespace dalang
