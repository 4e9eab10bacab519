#include "context/wayang/java_properties.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "context/wayang/java_text.h"
#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang {
namespace {

constexpr std::string_view kBlanks = " \t\f";

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlanks), text.size()));
}

std::vector<std::string> lines_of(std::string_view text) {
  const bool is_latin1 = !is_utf8(text);
  std::vector<std::string> lines(1);
  for (const char c : replace_all(text, "\r\n", "\n")) {
    if (c == '\n' || c == '\r') {
      lines.emplace_back();
    } else if (is_latin1) {
      append_utf8(static_cast<unsigned char>(c), lines.back());
    } else {
      lines.back() += c;
    }
  }
  return lines;
}

/// Whether the last backslash is not itself escaped.
bool is_continued(std::string_view line) { return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1; }

/// Takes text off `rest` up to the first of `ends` that is not escaped. `rest` does not end in a lone backslash.
std::string take_until(std::string_view& rest, std::string_view ends, const std::string& place) {
  constexpr std::string_view kLetters = "tnrf";
  constexpr std::string_view kControls = "\t\n\r\f";
  std::string out;
  while (!rest.empty() && ends.find(rest.front()) == std::string_view::npos) {
    if (rest.starts_with("\\u")) {
      const auto code = take_unicode_escape(rest);
      if (!code)
        throw UsageError(place + R"(: \u must start a character's four hex digits. Write \\ for a backslash.)");
      append_utf8(*code, out);
    } else if (rest.front() == '\\') {
      const size_t control = kLetters.find(rest.at(1));
      out += control != std::string_view::npos ? kControls[control] : rest[1];
      rest.remove_prefix(2);
    } else {
      out += rest.front();
      rest.remove_prefix(1);
    }
  }
  return out;
}

}  // namespace

std::map<std::string, JavaProperty> parse_java_properties(std::string_view text, const std::string& file) {
  std::map<std::string, JavaProperty> properties;
  const std::vector<std::string> lines = lines_of(text);
  for (size_t next = 0; next < lines.size();) {
    std::string entry(after_blanks(lines[next++]));
    const size_t line = next;
    if (entry.starts_with('#') || entry.starts_with('!')) continue;
    while (is_continued(entry)) {
      entry.pop_back();
      if (next < lines.size()) entry += after_blanks(lines[next++]);
    }
    if (entry.empty()) continue;

    const std::string place = fmt::format("{}, line {}", file, line);
    std::string_view rest = entry;
    const std::string key = take_until(rest, "=: \t\f", place);
    rest = after_blanks(rest);
    if (rest.starts_with('=') || rest.starts_with(':')) rest = after_blanks(rest.substr(1));
    properties[key] = {take_until(rest, "", place), line};
  }
  return properties;
}

}  // namespace dalang
