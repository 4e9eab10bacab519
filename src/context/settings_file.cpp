// Settings from a TOML file. Any line may hold a password, so messages give places and never text.
#include <fmt/format.h>
#include <toml++/toml.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "dalang/error.h"
#include "dalang/settings.h"
#include "dalang/text.h"
#include "support/file_descriptor.h"

namespace dalang {
namespace {

/// Replaces each `${VARIABLE}` by its value, and `$${` by `${`.
std::string expand(std::string_view text, const std::string& origin) {
  constexpr std::string_view kNameCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  std::string out;
  while (!text.empty()) {
    if (text.starts_with("$${")) {
      out += "${";
      text.remove_prefix(3);
    } else if (text.starts_with("${")) {
      const size_t end = text.find_first_not_of(kNameCharacters, 2);
      if (end == std::string_view::npos || end == 2 || text[end] != '}') {
        throw UsageError(origin + ": ${ must start a ${VARIABLE}. Write $${ for those two characters themselves.");
      }
      const std::string name(text.substr(2, end - 2));
      const char* value = std::getenv(name.c_str());
      if (value == nullptr) throw UsageError(fmt::format("{}: the environment variable {} is not set", origin, name));
      out += value;
      text.remove_prefix(end + 1);
    } else {
      out += text.front();
      text.remove_prefix(1);
    }
  }
  return out;
}

std::string text_of(const toml::node& node, const std::string& origin) {
  if (const auto* text = node.as_string()) return expand(text->get(), origin);
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  const auto* list = node.as_array();
  if (list == nullptr) throw UsageError(origin + ": a setting is a string, a number, a boolean or a list of those");
  std::vector<std::string> items;
  for (const auto& item : *list) items.push_back(text_of(item, origin));
  return join(items, ",");
}

void add_table(const toml::table& table, const std::string& prefix, const std::string& file, Settings& settings) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const auto* inner = node.as_table()) {
      add_table(*inner, key + ".", file, settings);
    } else {
      const std::string origin = fmt::format("{}, line {}", file, node.source().begin.line);
      settings.set(key, text_of(node, origin), origin);
    }
  }
}

}  // namespace

Settings& Settings::read_file(const std::filesystem::path& path) {
  const std::string file = printable(path.string());
  std::ifstream in(path, std::ios::binary);
  if (!in) throw UsageError(fmt::format("cannot read the settings file {}: {}", file, errno_text()));
  if (std::filesystem::is_directory(path)) throw UsageError(fmt::format("the settings file {} is a folder", file));
  std::ostringstream text;
  text << in.rdbuf();
  try {
    add_table(toml::parse(text.view()), "", file, *this);
  } catch (const toml::parse_error& error) {
    // The description reads "Error while parsing string: ...", and the rest of it quotes the file.
    const std::string_view description = error.description();
    throw UsageError(fmt::format("{}, line {}, column {}: not valid TOML ({})", file, error.source().begin.line,
                                 error.source().begin.column,
                                 to_lower(description.substr(0, description.find_first_of(":'")))));
  }
  return *this;
}

}  // namespace dalang
