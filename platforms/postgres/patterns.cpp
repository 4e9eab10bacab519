// LIKE, ILIKE, searches for plain text, and regular expressions.
#include <fmt/format.h>

#include <algorithm>

#include "dalang/sqlgen/regex.h"
#include "rules.h"

namespace dalang::postgres {
namespace {

/// LIKE where the text is a constant without wildcards, since the server can estimate and index that.
RuleForm search(std::string pattern, std::string otherwise) {
  return [pattern = std::move(pattern), otherwise = std::move(otherwise)](const CallSite& call) -> Sql {
    const auto* text = call.args[1]->constant<std::string>();
    if (text == nullptr || text->find_first_of("%_") != std::string::npos) return otherwise;
    return "({0} LIKE (" + pattern + ") ESCAPE '')";
  };
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

/// The escape is one byte that is no wildcard, and that folding the case leaves alone.
bool is_plain_escape(std::string_view escape) {
  return escape.empty() || (escape.size() == 1 &&
                            std::string_view(R"(\!#$&*+,-./:;<=>?@^`|~)").find(escape[0]) != std::string_view::npos);
}

bool ends_in_escape(std::string_view pattern, std::string_view escape) {
  if (escape.empty()) return false;
  const size_t other = pattern.find_last_not_of(escape);
  return (other == std::string_view::npos ? pattern.size() : pattern.size() - other - 1) % 2 == 1;
}

/// The two sides of a LIKE that does ILIKE's work.
Sql ignoring_case(const CallSite& call, const Source& source, const Server& server) {
  const auto* pattern = call.args[1]->constant<std::string>();
  if (pattern != nullptr && is_ascii(*pattern)) {
    // "C" folds ASCII letters only. Two others have one as their lower case: a dotted I, and the sign for kelvin.
    const bool meets_those = pattern->find_first_of("iIkK") != std::string::npos;
    const std::string text = meets_those ? R"(replace(replace({0}, E'\u0130', 'i'), E'\u212a', 'k'))" : "{0}";
    return "lower(" + text + R"( COLLATE "C") LIKE lower({1} COLLATE "C"))";
  }
  const Sql text = case_mapped("{0}", false, source, server);
  return text ? Sql(*text + " LIKE " + case_mapped("{1}", false, source, server).value_or("")) : std::nullopt;
}

RuleForm like(bool negated, bool ignores_case, const Source& source, const Server& server) {
  return [negated, ignores_case, &source, &server](const CallSite& call) -> Sql {
    const Sql sides = ignores_case ? ignoring_case(call, source, server) : "{0} LIKE {1}";
    if (!sides) return std::nullopt;
    const std::string test = (negated ? "(NOT " : "(") + *sides;
    if (call.args.size() == 2) return test + " ESCAPE '')";

    const auto* escape = call.args[2]->constant<std::string>();
    if (escape == nullptr || !is_plain_escape(*escape)) return std::nullopt;
    // Both fail on a pattern that ends in its escape, but not for the same texts.
    const std::string form = test + " ESCAPE {2})";
    if (const auto* pattern = call.args[1]->constant<std::string>()) {
      return ends_in_escape(*pattern, *escape) ? std::nullopt : Sql(form);
    }
    return decline_if(source, feature::kRareArguments, "(length({1}) - length(rtrim({1}, {2}))) % 2 = 1", form);
  };
}

RuleForm regex_match(bool whole) {
  return [whole](const CallSite& call) -> Sql {
    const auto* pattern = call.args[1]->constant<std::string>();
    const auto regex = pattern != nullptr ? translate_regex(*pattern, RegexFlavor::Postgres) : std::nullopt;
    if (!regex) return std::nullopt;
    std::string form = whole ? "({0} COLLATE \"C\" ~ '^(?:" : "({0} COLLATE \"C\" ~ '";
    for (const char each : regex->text) form += each == '{' ? "{{}" : std::string(1, each);
    return form + (whole ? ")$')" : "')");
  };
}

}  // namespace

Rules pattern_rules(const Source& source, const Server& server) {
  if (!server.is_utf8) return {};
  return {
      {"like", {kText, kText}, like(false, false, source, server)},
      {"~~*", {kText, kText}, like(false, true, source, server)},
      {"!~~*", {kText, kText}, like(true, true, source, server)},
      {"like_escape", {kText, kText, kText}, like(false, false, source, server)},
      {"not_like_escape", {kText, kText, kText}, like(true, false, source, server)},
      {"ilike_escape", {kText, kText, kText}, like(false, true, source, server)},
      {"not_ilike_escape", {kText, kText, kText}, like(true, true, source, server)},
      {"starts_with", {kText, kText}, search("{1} || '%'", "starts_with({0}, {1})")},
      {"ends_with", {kText, kText}, search("'%' || {1}", "(right({0}, length({1})) = {1})")},
      {"contains", {kText, kText}, search("'%' || {1} || '%'", "(strpos({0}, {1}) > 0)")},
      {"regexp_matches", {kText, kText}, regex_match(false)},
      {"regexp_full_match", {kText, kText}, regex_match(true)},
  };
}

}  // namespace dalang::postgres
