#include "sql/parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "dalang/text.h"
#include "sql/literals.h"
#include "sql/lower_expression.h"

namespace dalang {
namespace {

bool is_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return text.find_first_not_of("0123456789.") == std::string_view::npos && std::ranges::count(text, '.') <= 1 &&
         text.find_first_of("0123456789") != std::string_view::npos;
}

}  // namespace

const Argument* find_parameter(const Arguments& values, std::string_view name) {
  auto found = values.find(name);
  if (found == values.end()) {
    found = std::ranges::find_if(values, [&](const auto& entry) { return equals_ignoring_case(entry.first, name); });
  }
  return found != values.end() ? &found->second : nullptr;
}

ParameterBinder::ParameterBinder(const Arguments& values, QueryText& text) : text_(text) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const auto& [name, value] : values) names.push_back(name);
  const char* or_bind = text.author() == QueryText::Author::Program ? "bind() or " : "";
  for (const auto& token : text.tokens()) {
    if (token.kind != Token::Kind::Parameter || token.text.empty()) continue;
    // Its number would depend on how the program put the query together.
    if (text.author() == QueryText::Author::Program && text.original()[token.start] == '?') {
      throw text.error_at(token.start, "write a parameter as $NAME, and give it with bind() or --param NAME=VALUE.");
    }
    const Argument* found = find_parameter(values, token.text);
    if (found == nullptr) {
      // One position is no misspelling of another.
      if (is_number(token.text)) names.clear();
      throw text.error_at(
          token.start, fmt::format("the parameter ${0} has no value: give it with {1}--param {0}=VALUE.{2}", token.text,
                                   or_bind, did_you_mean(token.text, names)));
    }
    const auto* value = std::get_if<std::string>(&found->value());
    if (value == nullptr) {
      // In parentheses, the list of `x IN $list` would be the only item of another.
      const bool is_list = std::holds_alternative<Argument::List>(found->value());
      text.replace(token.start, token.end, is_list ? literal_sql(*found) : "(" + literal_sql(*found) + ")");
      continue;
    }
    if (!is_utf8(*value) || value->find('\0') != std::string::npos) {
      throw text.error_at(token.start,
                          fmt::format("the value of ${} is not UTF-8 text without zero bytes.", token.text));
    }
    uses_[token.start] = {token.end, *value};
    text.replace(token.start, token.end, "(" + quote_text(*value) + ")");
  }
}

bool ParameterBinder::write_as_number(size_t start) {
  const auto found = uses_.find(start);
  if (found == uses_.end() || found->second.as_number || !is_number(found->second.value)) return false;
  found->second.as_number = true;
  text_.replace(start, found->second.end, "(" + found->second.value + ")");
  return true;
}

bool ParameterBinder::retry_as_numbers() {
  bool changed = false;
  for (const auto& [start, use] : uses_) changed |= write_as_number(start);
  return changed;
}

bool ParameterBinder::retry_as_text(const std::function<bool()>& binds) {
  bool changed = false;
  for (auto& [start, use] : uses_) {
    if (!use.as_number) continue;
    text_.replace(start, use.end, "(" + quote_text(use.value) + ")");
    use.as_number = false;
    if (binds()) {
      changed = true;
    } else {
      write_as_number(start);
    }
  }
  return changed;
}

bool ParameterBinder::retry_rounded(const Json& plan) {
  if (uses_.empty()) return false;
  std::multimap<size_t, Type> casts;
  for_each_object(plan, [&](const Json& cast) {
    if (text_of(cast, "type") != "OPERATOR_CAST" || text_of(cast.at("child"), "type") != "VALUE_CONSTANT") return;
    const std::string_view id = text_of(cast.at("return_type"), "id");
    if (id != "DECIMAL" && !type_from_name(std::string(id)).is_integer()) return;
    casts.emplace(cast["child"].at("query_location").get<size_t>(), lower_type(cast["return_type"]));
  });
  const auto places = std::views::keys(casts);
  const std::vector<size_t> starts = text_.original_offsets({places.begin(), places.end()});
  auto start = starts.begin();
  std::set<size_t> rounded;
  for (const Type& type : std::views::values(casts)) {
    const auto use = uses_.find(*start++);
    if (use == uses_.end()) continue;
    const auto exact = parse_decimal(use->second.value, type.scale());
    if (!exact || !range_of(type).contains(*exact)) rounded.insert(use->first);
  }
  bool changed = false;
  for (const size_t place : rounded) changed |= write_as_number(place);
  return changed;
}

}  // namespace dalang
