// The JSON that DuckDB's serializers give.
#pragma once

#include <nlohmann/json.hpp>

#include "dalang/platform/embedded.h"

namespace dalang {

using Json = nlohmann::json;

/// Calls `json_serialize_sql` or `json_serialize_plan` on a statement. Infinities and NaN become strings.
Json serialize(EmbeddedConnection& connection, const std::string& function, const std::string& sql);

/// Visits every object in a document, outer ones first.
void for_each_object(const Json& json, const std::function<void(const Json&)>& visit);

/// A member's text, or nothing if it is missing or is no string.
std::string_view text_of(const Json& object, const char* member);

}  // namespace dalang
