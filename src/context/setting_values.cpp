#include "context/setting_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "dalang/text.h"

namespace dalang {
namespace {

struct Unit {
  std::string_view name;
  double factor;
};

/// A number that is not negative, times its unit.
std::optional<int64_t> parse_quantity(std::string_view text, std::initializer_list<Unit> units) {
  constexpr double kMost = 1e18;
  text = trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  if (error != std::errc() || !(number >= 0)) return std::nullopt;
  const std::string name = to_lower(trim(text.substr(end - text.data())));
  const auto* unit = std::ranges::find(units, name, &Unit::name);
  if (unit == units.end() || number * unit->factor > kMost) return std::nullopt;
  // Something never rounds to nothing, since 0 often means "no limit".
  return number == 0 ? 0 : std::max<int64_t>(1, std::llround(number * unit->factor));
}

std::string range_text(const SettingSpec& spec) {
  if (spec.max != INT64_MAX) return fmt::format(" from {} to {}", spec.min, spec.max);
  return fmt::format(" of at least {}", spec.min);
}

}  // namespace

std::optional<bool> parse_flag(std::string_view text) {
  const std::string word = to_lower(trim(text));
  if (word == "true" || word == "on" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "off" || word == "no" || word == "0") return false;
  return std::nullopt;
}

std::optional<int64_t> parse_count(std::string_view text) {
  text = trim(text);
  int64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return count;
}

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number) || number < 0)
    return std::nullopt;
  return number;
}

std::optional<int64_t> parse_bytes(std::string_view text) {
  return parse_quantity(text, {{"", 1},
                               {"b", 1},
                               {"kb", 1e3},
                               {"mb", 1e6},
                               {"gb", 1e9},
                               {"tb", 1e12},
                               {"kib", 0x1p10},
                               {"mib", 0x1p20},
                               {"gib", 0x1p30},
                               {"tib", 0x1p40}});
}

std::optional<int64_t> parse_milliseconds(std::string_view text) {
  if (trim(text) == "0") return 0;
  return parse_quantity(text, {{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}});
}

std::optional<std::vector<std::string>> parse_command(std::string_view text) {
  std::vector<std::string> words;
  if (trim(text).starts_with('[')) {
    const auto list = nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!list.is_array()) return std::nullopt;
    for (const auto& word : list) {
      if (!word.is_string()) return std::nullopt;
      words.push_back(word.get<std::string>());
    }
  } else {
    words = split(text, ',');
  }
  const auto has_zero = [](const std::string& word) { return word.find('\0') != std::string::npos; };
  if (words.empty() || words[0].empty() || std::ranges::any_of(words, has_zero)) return std::nullopt;
  return words;
}

std::string command_text(const std::vector<std::string>& words) { return nlohmann::json(words).dump(); }

std::optional<std::string> expected_instead(const SettingSpec& spec, std::string_view value) {
  const auto in_range = [&](std::optional<int64_t> number) {
    return number && *number >= spec.min && *number <= spec.max;
  };
  switch (spec.kind) {
    case SettingSpec::Kind::Text:
      break;
    case SettingSpec::Kind::Flag:
      if (!parse_flag(value)) return "true or false";
      break;
    case SettingSpec::Kind::Count:
      if (!in_range(parse_count(value))) return "a whole number" + range_text(spec);
      break;
    case SettingSpec::Kind::Bytes:
      if (!in_range(parse_bytes(value))) return "a size" + range_text(spec) + " bytes, such as 512MB or 2GiB";
      break;
    case SettingSpec::Kind::Duration:
      if (!parse_milliseconds(value)) return "a duration such as 200ms or 30s";
      break;
    case SettingSpec::Kind::Number:
      if (!parse_number(value)) return "a number that is not negative, such as 0.25";
      break;
    case SettingSpec::Kind::Command:
      if (!parse_command(value)) return R"(a program and its arguments, such as ["python", "-m", "dalang_worker"])";
      break;
    case SettingSpec::Kind::Choice:
      if (std::ranges::find(spec.choices, value) == spec.choices.end()) return join(spec.choices, " or ");
      break;
  }
  return std::nullopt;
}

std::string quoted_if_safe(std::string_view text) {
  if (text.find_first_of(":@=") != std::string_view::npos) return "(not shown, as it may hold a password)";
  return '"' + printable(text) + '"';
}

}  // namespace dalang
