#include "program/json/object_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "dalang/error.h"
#include "dalang/text.h"
#include "program/json/syntax.h"

namespace dalang::plans {
namespace {

std::string shown(const std::string& key) { return '"' + printable(key) + '"'; }

void require(bool holds, const std::string& key, std::string_view kind) {
  if (!holds) throw QueryError(fmt::format("{} must be {}.", shown(key), kind));
}

std::string name_in(const nlohmann::json& json, const std::string& key, std::string_view kind) {
  const Argument value = read_argument(json, shown(key));
  const auto* text = std::get_if<std::string>(&value.value());
  require(text != nullptr, key, kind);
  if (text->empty() || text->find('\0') != std::string::npos) {
    throw QueryError(fmt::format("{} has text that is empty, or has a zero byte.", shown(key)));
  }
  return *text;
}

}  // namespace

ObjectReader::ObjectReader(const nlohmann::json& json, const std::string& what) : json_(&json) {
  if (!json.is_object()) throw QueryError(what + " must be an object.");
}

void ObjectReader::allow_only(const std::vector<std::string>& keys) const {
  for (const auto& entry : json_->items()) {
    if (std::ranges::count(keys, entry.key()) > 0) continue;
    throw QueryError(fmt::format("there is no key {}.{} The keys are {}.", shown(entry.key()),
                                 did_you_mean(entry.key(), keys), join(keys, ", ")));
  }
}

bool ObjectReader::has(const std::string& key) const { return json_->contains(key); }
bool ObjectReader::has_object(const std::string& key) const { return has(key) && member(key).is_object(); }

const nlohmann::json& ObjectReader::member(const std::string& key) const {
  if (!has(key)) throw QueryError(fmt::format("{} is missing.", shown(key)));
  return json_->at(key);
}

int64_t ObjectReader::integer(const std::string& key) const {
  require(member(key).is_number_integer(), key, "an integer");
  return member(key).get<int64_t>();
}

double ObjectReader::number(const std::string& key) const {
  require(member(key).is_number(), key, "a number");
  return member(key).get<double>();
}

std::string ObjectReader::name(const std::string& key) const { return name_in(member(key), key, "text"); }

const nlohmann::json& ObjectReader::list(const std::string& key) const {
  require(member(key).is_array(), key, "a list");
  return member(key);
}

ObjectReader ObjectReader::object(const std::string& key) const { return {member(key), shown(key)}; }

std::vector<std::string> ObjectReader::names(const std::string& key) const {
  std::vector<std::string> names;
  if (!has(key)) return names;
  for (const auto& item : list(key)) names.push_back(name_in(item, key, "a list of texts"));
  return names;
}

Arguments ObjectReader::values(const std::string& key) const {
  return has(key) ? object(key).values_but({}) : Arguments();
}

Arguments ObjectReader::values_but(const std::vector<std::string_view>& keys) const {
  Arguments values;
  for (const auto& entry : json_->items()) {
    if (std::ranges::count(keys, entry.key()) == 0)
      values[entry.key()] = read_argument(entry.value(), shown(entry.key()));
  }
  return values;
}

}  // namespace dalang::plans
