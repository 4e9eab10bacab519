// Settings from a file. Any line may hold a password, so messages give places and never text.
#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "context/setting_values.h"
#include "context/wayang/import.h"
#include "context/wayang/java_text.h"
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

/// A command's words may hold commas and blanks, which a plain list would lose.
std::string command_of(const toml::array& list, const std::string& origin) {
  std::vector<std::string> words;
  for (const auto& item : list) {
    if (!is_utf8(words.emplace_back(text_of(item, origin)))) throw UsageError(origin + ": a command must be UTF-8");
  }
  return command_text(words);
}

void add_table(const toml::table& table, const std::string& prefix, const std::string& file, Settings& settings) {
  for (const auto& [name, node] : table) {
    const std::string key = prefix + std::string(name.str());
    if (const auto* inner = node.as_table()) {
      add_table(*inner, key + ".", file, settings);
    } else {
      const std::string origin = fmt::format("{}, line {}", file, node.source().begin.line);
      const bool is_command = node.is_array() && key.ends_with(".command");
      settings.set(key, is_command ? command_of(*node.as_array(), origin) : text_of(node, origin), origin);
    }
  }
}

void add_toml(std::string_view text, const std::string& file, Settings& settings) {
  try {
    add_table(toml::parse(text), "", file, settings);
  } catch (const toml::parse_error& error) {
    // The description reads "Error while parsing string: ...", and the rest of it quotes the file.
    const std::string_view description = error.description();
    throw UsageError(fmt::format("{}, line {}, column {}: not valid TOML ({})", file, error.source().begin.line,
                                 error.source().begin.column,
                                 to_lower(description.substr(0, description.find_first_of(":'")))));
  }
}

enum class SettingsSyntax : uint8_t { Toml, Properties, Model };

SettingsSyntax syntax_of(const std::filesystem::path& path, std::string_view text) {
  const std::string extension = to_lower(path.extension().string());
  if (extension == ".toml") return SettingsSyntax::Toml;
  if (extension == ".properties") return SettingsSyntax::Properties;
  if (extension == ".yaml" || extension == ".yml") {
    throw UsageError(printable(path.string()) + ": a Calcite model in YAML is not supported. Write it as JSON.");
  }
  // No TOML starts like JSON or its comments, and none of our keys like Wayang's.
  if (extension == ".json" || trim(text).starts_with('{') || trim(text).starts_with('/')) return SettingsSyntax::Model;
  const auto is_wayangs = [](const std::string& line) { return line.starts_with("wayang."); };
  return std::ranges::any_of(split(text, '\n'), is_wayangs) ? SettingsSyntax::Properties : SettingsSyntax::Toml;
}

std::string contents_of(const std::filesystem::path& path) {
  const std::string file = printable(path.string());
  std::ifstream in(path, std::ios::binary);
  if (!in) throw UsageError(fmt::format("cannot read the settings file {}: {}", file, errno_text()));
  if (std::filesystem::is_directory(path)) throw UsageError(fmt::format("the settings file {} is a folder", file));
  std::ostringstream text;
  text << in.rdbuf();
  if (text.view().find('\0') != std::string_view::npos) {
    throw UsageError(fmt::format("the settings file {} is not text, or is in UTF-16", file));
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  return std::string(text.view().substr(text.view().starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0));
}

}  // namespace

Settings& Settings::read_file(const std::filesystem::path& path) {
  return read_file(path, [](const std::string& notice) { fmt::print(stderr, "notice: {}\n", notice); });
}

Settings& Settings::read_file(const std::filesystem::path& path,
                              const std::function<void(const std::string&)>& notify) {
  // Wayang takes its file as a URL.
  const std::filesystem::path local = without_file_scheme(path.string());
  const std::string file = printable(local.string());
  const std::string text = contents_of(local);
  const SettingsSyntax syntax = syntax_of(local, text);
  if (syntax == SettingsSyntax::Toml) {
    add_toml(text, file, *this);
    return *this;
  }
  const auto [entries, ignored] =
      syntax == SettingsSyntax::Model ? import_calcite_model(text, local) : import_wayang_properties(text, local);
  entries_.insert(entries_.end(), entries.begin(), entries.end());
  if (!ignored.empty()) notify(fmt::format("{}: ignored {}", file, join(ignored, "; ")));
  return *this;
}

}  // namespace dalang
