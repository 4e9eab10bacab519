#include "catalog_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "dalang/text.h"

namespace dalang::postgres {

std::string name_array(const std::set<std::string>& names) {
  std::vector<std::string> elements;
  for (const auto& name : names) {
    elements.push_back('"' + replace_all(replace_all(name, "\\", "\\\\"), "\"", "\\\"") + '"');
  }
  return quote_text("{" + join(elements, ",") + "}") + "::name[]";
}

std::vector<std::string> parse_list(std::string_view text) {
  std::vector<std::string> elements;
  if (text.size() <= 2) return elements;
  elements.emplace_back();
  bool quoted = false;
  for (size_t i = 1; i + 1 < text.size(); ++i) {
    // An array puts a backslash before a quote, and a record doubles it.
    if (text[i] == '\\' || (quoted && text.substr(i, 2) == "\"\"")) {
      elements.back() += text[++i];
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (text[i] == ',' && !quoted) {
      elements.emplace_back();
    } else {
      elements.back() += text[i];
    }
  }
  return elements;
}

double parse_number(std::string_view text) {
  double number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

Value parse_value(std::string text, const Type& type, const StoredColumn& stored) {
  const auto known = [](const auto& number) { return number ? Value(Int128{*number}) : Value(); };
  if (type.is_exact_number()) return known(parse_decimal(text, type.scale()));
  switch (type.id()) {
    case TypeId::Boolean:
      return Int128{text.starts_with('t') ? 1 : 0};
    case TypeId::Float:
    case TypeId::Double: {
      double real = NAN;
      std::from_chars(text.data(), text.data() + text.size(), real);
      return std::isfinite(real) ? Value(type == TypeId::Float ? double{static_cast<float>(real)} : real) : Value();
    }
    case TypeId::Date:
      return known(parse_date(text));
    case TypeId::Time:
      return known(parse_time(text));
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return known(parse_timestamp(text));
    case TypeId::Text:
    case TypeId::Enum:
    case TypeId::Uuid:
      if (stored.form == StoredColumn::Form::Padded) text.erase(text.find_last_not_of(' ') + 1);
      return text;
    default:
      return {};
  }
}

PlanEstimate parse_plan(std::string_view line) {
  const auto after = [&](std::string_view label) {
    const size_t at = line.rfind(label);
    return at == std::string_view::npos ? 0 : parse_number(line.substr(at + label.size()));
  };
  return {std::max(after("rows="), 1.0), after("..")};
}

}  // namespace dalang::postgres
