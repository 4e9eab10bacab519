#include "sql/json.h"

namespace dalang {
namespace {

/// DuckDB writes floating-point numbers that are not finite as bare words, which JSON does not allow.
std::string quote_non_finite(std::string json) {
  if (json.find("Infinity") == std::string::npos && json.find("NaN") == std::string::npos) return json;
  std::string out;
  bool in_string = false;
  for (size_t i = 0; i < json.size(); ++i) {
    const std::string_view rest = std::string_view(json).substr(i);
    if (!in_string && (rest.starts_with("Infinity") || rest.starts_with("-Infinity") || rest.starts_with("NaN"))) {
      const size_t length = rest.find_first_of(",]}");
      out.append("\"").append(rest.substr(0, length)).append("\"");
      i += length - 1;
      continue;
    }
    out += json[i];
    if (json[i] == '"') in_string = !in_string;
    if (json[i] == '\\') out += json[++i];
  }
  return out;
}

}  // namespace

Json serialize(EmbeddedConnection& connection, const std::string& function, const std::string& sql) {
  auto rows = connection.rows("SELECT CAST(" + function + "(CAST($1 AS VARCHAR)) AS VARCHAR)", {sql});
  return Json::parse(quote_non_finite(std::get<std::string>(std::move(rows.at(0).at(0)))));
}

void for_each_object(const Json& json, const std::function<void(const Json&)>& visit) {
  if (json.is_object()) visit(json);
  if (!json.is_structured()) return;
  for (const auto& child : json) for_each_object(child, visit);
}

std::string_view text_of(const Json& object, const char* member) {
  const auto found = object.find(member);
  return found != object.end() && found->is_string() ? std::string_view(found->get_ref<const std::string&>()) : "";
}

}  // namespace dalang
