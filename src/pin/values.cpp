#include "pin/values.h"

#include <fmt/format.h>

#include <charconv>

#include "dalang/text.h"
#include "program/json/syntax.h"

namespace dalang::pinning {
namespace {

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

Type read_scalar_type(const std::string& name) {
  constexpr std::string_view kDecimal = "DECIMAL(";
  if (name.starts_with(kDecimal) && name.ends_with(')')) {
    const auto parts = split(name.substr(kDecimal.size(), name.size() - kDecimal.size() - 1), ',');
    const int width = parts.size() == 2 ? parse_number<int>(parts[0]).value_or(0) : 0;
    const int scale = parts.size() == 2 ? parse_number<int>(parts[1]).value_or(-1) : -1;
    if (width >= 1 && width <= Type::kMaxDecimalWidth && scale >= 0 && scale <= width) {
      return Type::decimal(width, scale);
    }
  }
  Type type = type_from_name(name);
  if (type.id() == TypeId::Other || type.id() == TypeId::Decimal) throw DamagedPin("there is no type " + name);
  return type;
}

bool holds_text(const Type& type) { return type.carrier() == TypeId::Text || type == TypeId::Blob; }

std::optional<Value> parse_interval(const std::string& text) {
  const auto words = split(text, ' ');
  if (words.size() != 6) return std::nullopt;
  const auto months = parse_number<int32_t>(words[0]);
  const auto days = parse_number<int32_t>(words[2]);
  const auto micros = parse_number<int64_t>(words[4]);
  return months && days && micros ? std::optional<Value>(Interval{*months, *days, *micros}) : std::nullopt;
}

std::optional<Int128> parse_units(const std::string& text, const Type& type) {
  switch (type.id()) {
    case TypeId::Boolean:
      return text == "true" || text == "false" ? std::optional<Int128>(text == "true" ? 1 : 0) : std::nullopt;
    case TypeId::Date:
      return parse_date(text);
    case TypeId::Time:
      return parse_time(text);
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return parse_timestamp(text);
    default:
      return parse_decimal(text, type.scale());
  }
}

std::optional<Value> parse_value(const std::string& text, const Type& type) {
  if (holds_text(type)) return text;
  if (type == TypeId::Interval) return parse_interval(text);
  if (type.is_floating()) return parse_number<double>(text);
  return parse_units(text, type);
}

}  // namespace

Json type_json(const Type& type) {
  const std::vector<Type>& children = type.children();
  switch (type.id()) {
    case TypeId::Null:
      return "NULL";
    case TypeId::List:
      return {{"list", type_json(children[0])}};
    case TypeId::Array:
      return {{"array", type_json(children[0])}, {"size", type.array_size()}};
    case TypeId::Map:
      return {{"map", type_json(children[0])}, {"to", type_json(children[1])}};
    case TypeId::Struct: {
      Json members = Json::array();
      for (size_t i = 0; i < children.size(); ++i) {
        members.push_back({{"name", type.names()[i]}, {"type", type_json(children[i])}});
      }
      return {{"struct", std::move(members)}};
    }
    case TypeId::Enum:
      return {{"enum", type.names()}};
    case TypeId::Other:
      return {{"other", type.names()[0]}};
    default:
      return type.sql();
  }
}

Type read_type(const Json& json) {
  if (json.is_string()) return read_scalar_type(json.get<std::string>());
  if (json.contains("list")) return Type::list(read_type(json["list"]));
  if (json.contains("array")) return Type::array(read_type(json["array"]), json.at("size").get<size_t>());
  if (json.contains("map")) return Type::map(read_type(json["map"]), read_type(json.at("to")));
  if (json.contains("enum")) return Type::enumeration(json["enum"].get<std::vector<std::string>>());
  if (json.contains("other")) return Type::other(json["other"].get<std::string>());
  std::vector<std::string> names;
  std::vector<Type> members;
  for (const Json& member : json.at("struct")) {
    names.push_back(member.at("name").get<std::string>());
    members.push_back(read_type(member.at("type")));
  }
  return Type::structure(std::move(names), std::move(members));
}

Json literal_json(const Expr& literal) {
  const Value& value = literal.as<Literal>()->value;
  const Type& type = literal.type;
  Json json = {{"type", type_json(type)}};
  if (is_null(value)) {
    json["value"] = nullptr;
  } else if (const auto* text = std::get_if<std::string>(&value); text && (type == TypeId::Blob || !is_utf8(*text))) {
    json["bytes"] = value_text(value, TypeId::Blob);
  } else if (const auto* units = std::get_if<Int128>(&value);
             units && parse_units(value_text(value, type), type) != *units) {
    json["units"] = decimal_text(*units, 0);
  } else {
    json["value"] = value_text(value, type.is_floating() ? TypeId::Double : type);
  }
  return json;
}

ExprPtr read_literal(const Json& json) {
  Type type = read_type(json.at("type"));
  std::optional<Value> value;
  if (json.contains("bytes")) {
    if (holds_text(type)) value = plans::from_hex(json["bytes"].get<std::string>());
  } else if (json.contains("units")) {
    const bool holds_units = !holds_text(type) && !type.is_floating() && type != TypeId::Interval;
    if (holds_units) value = parse_decimal(json["units"].get<std::string>(), 0);
  } else {
    value = json.at("value").is_null() ? Value() : parse_value(json["value"].get<std::string>(), type);
  }
  if (!value) throw DamagedPin(fmt::format("a constant is no value of its type {}", type.sql()));
  return make_literal(*std::move(value), std::move(type));
}

}  // namespace dalang::pinning
