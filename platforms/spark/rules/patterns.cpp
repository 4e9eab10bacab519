// LIKE, ILIKE, searches for plain text, and regular expressions.
#include <fmt/format.h>

#include <algorithm>

#include "dalang/sqlgen/regex.h"
#include "rules.h"

namespace dalang::spark {
namespace {

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

/// Spark's escape is a backslash, and may stand only before itself or a wildcard. Nothing if the pattern ends in one.
std::optional<std::string> with_backslashes(std::string_view pattern, std::string_view escape) {
  std::string written;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const bool escaped = !escape.empty() && pattern[i] == escape[0];
    if (escaped && ++i == pattern.size()) return std::nullopt;
    if (pattern[i] == '\\' || (escaped && (pattern[i] == '%' || pattern[i] == '_'))) written += '\\';
    written += pattern[i];
  }
  return written;
}

/// The pattern as Spark reads it. An escape must be one byte that is no wildcard, and has no case.
Sql pattern_of(const CallSite& call) {
  const auto* pattern = call.args[1]->constant<std::string>();
  std::string escape;
  if (call.args.size() > 2) {
    const auto* given = call.args[2]->constant<std::string>();
    if (given == nullptr || given->size() > 1 || given->find_first_not_of(R"(\!#$&*+,-./:;<=>?@^`|~)") == 0) return {};
    escape = *given;
  }
  if (pattern == nullptr) return escape.empty() ? Sql(R"(replace({1}, '\\', '\\\\'))") : std::nullopt;
  const auto written = with_backslashes(*pattern, escape);
  return written ? Sql(text_in_form(*written)) : std::nullopt;
}

RuleForm like(bool negated, bool ignores_case, const DialectOptions& options) {
  return [negated, ignores_case, &options](const CallSite& call) -> Sql {
    Sql text = "{0}";
    Sql pattern = pattern_of(call);
    const auto* constant = call.args[1]->constant<std::string>();
    if (pattern && ignores_case && constant != nullptr && is_ascii(*constant)) {
      // Of the letters that the two map otherwise, only the dotted I has a lower case in ASCII.
      text = R"(lower(replace({0}, '\u0130', 'i')))";
      pattern = "lower(" + *pattern + ")";
    } else if (pattern && ignores_case) {
      text = case_mapped("{0}", false, options);
      pattern = case_mapped(*pattern, false, options);
    }
    if (!text || !pattern) return std::nullopt;
    return fmt::format("({} {}LIKE {})", *text, negated ? "NOT " : "", *pattern);
  };
}

std::optional<TranslatedRegex> regex_of(const CallSite& call) {
  const auto* pattern = call.args[1]->constant<std::string>();
  return pattern != nullptr ? translate_regex(*pattern, RegexFlavor::Java) : std::nullopt;
}

RuleForm regex_match(bool whole) {
  return [whole](const CallSite& call) -> Sql {
    const auto regex = regex_of(call);
    if (!regex) return std::nullopt;
    return "({0} RLIKE " + text_in_form(whole ? "\\A(?:" + regex->text + ")\\z" : regex->text) + ")";
  };
}

Sql regex_extract(const CallSite& call) {
  const auto regex = regex_of(call);
  const auto group = call.args.size() > 2 ? count_in(call, 2, 0) : 0;
  if (!regex || !group || *group > std::min(regex->groups, 9)) return std::nullopt;
  return fmt::format("regexp_extract({{0}}, {}, {})", text_in_form(regex->text), *group);
}

/// RE2's replacement as Java's, whose groups are `shift` further on.
std::optional<std::string> replacement_of(std::string_view text, int groups, int shift) {
  std::string written;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      const char next = ++i < text.size() ? text[i] : '\0';
      if (next >= '0' && next <= '0' + std::min(groups, 9)) {
        written += fmt::format("${}", next - '0' + shift);
        continue;
      }
      if (next != '\\') return std::nullopt;
    }
    if (text[i] == '\\' || text[i] == '$' || (text[i] >= '0' && text[i] <= '9')) written += '\\';
    written += text[i];
  }
  return written;
}

/// Spark replaces every match, so the first alone is sought from the start of the text.
Sql regex_replace(const CallSite& call) {
  const auto regex = regex_of(call);
  const auto* text = call.args[2]->constant<std::string>();
  const bool all = call.args.size() > 3;
  const auto* flags = all ? call.args[3]->constant<std::string>() : nullptr;
  // The two go on differently after an empty match.
  if (!regex || text == nullptr || (all && (flags == nullptr || *flags != "g" || regex->may_match_nothing))) return {};
  const auto replacement = replacement_of(*text, regex->groups, all ? 0 : 2);
  if (!replacement) return std::nullopt;
  return fmt::format("regexp_replace({{0}}, {}, {})",
                     text_in_form(all ? regex->text : "\\A((?s:.*?))(" + regex->text + ")"),
                     text_in_form(all ? *replacement : "$1" + *replacement));
}

}  // namespace

Rules pattern_rules(const DialectOptions& options) {
  return {
      {"like", {kText, kText}, like(false, false, options)},
      {"~~*", {kText, kText}, like(false, true, options)},
      {"!~~*", {kText, kText}, like(true, true, options)},
      {"like_escape", {kText, kText, kText}, like(false, false, options)},
      {"not_like_escape", {kText, kText, kText}, like(true, false, options)},
      {"ilike_escape", {kText, kText, kText}, like(false, true, options)},
      {"not_ilike_escape", {kText, kText, kText}, like(true, true, options)},
      {"starts_with", {kText, kText}, "startswith({0}, {1})"},
      {"ends_with", {kText, kText}, "endswith({0}, {1})"},
      {"contains", {kText, kText}, "contains({0}, {1})"},
      {"regexp_matches", {kText, kText}, regex_match(false)},
      {"regexp_full_match", {kText, kText}, regex_match(true)},
      {"regexp_extract", {kText, kText}, regex_extract},
      {"regexp_extract", {kText, kText, kIntegers}, regex_extract},
      {"regexp_replace", {kText, kText, kText}, regex_replace},
      {"regexp_replace", {kText, kText, kText, kText}, regex_replace},
  };
}

}  // namespace dalang::spark
