// Functions of text. Changes of case are absent, since they follow a collation's version of Unicode.
#include <fmt/format.h>

#include "rules.h"

namespace dalang::mysql {
namespace {

/// `_` is a character, and so needs more than bytes. LIKE pays no heed to padding.
std::string like_form(const CallSite& call, const std::string& pattern, std::string_view escape) {
  const auto* constant = call.args[1]->constant<std::string>();
  if (constant != nullptr && constant->find('_') == std::string::npos) {
    return fmt::format("({{0}} LIKE {} ESCAPE {})", pattern, escape);
  }
  return fmt::format("({} COLLATE utf8mb4_bin LIKE {} ESCAPE {})", as_characters("{0}"), as_characters(pattern),
                     escape);
}

/// The server always has an escape, so that is escaped.
Sql like(const CallSite& call) {
  const auto* constant = call.args[1]->constant<std::string>();
  const bool is_plain = constant != nullptr && constant->find('|') == std::string::npos;
  return like_form(call, is_plain ? "{1}" : "REPLACE({1}, '|', '||')", "'|'");
}

RuleForm like_with_escape(bool negated) {
  return [negated](const CallSite& call) -> Sql {
    const auto* pattern = call.args[1]->constant<std::string>();
    const auto* escape = call.args[2]->constant<std::string>();
    if (pattern == nullptr || escape == nullptr || escape->size() != 1) return std::nullopt;
    // DuckDB fails on a pattern that ends in its escape.
    const bool is_plain = std::string_view(R"(\!#$&*+,-./:;<=>?@^|~)").find(*escape) != std::string_view::npos;
    if (!is_plain || pattern->ends_with(*escape)) return std::nullopt;
    const std::string form = like_form(call, "{1}", "{2}");
    return negated ? "(NOT " + form + ")" : form;
  };
}

/// DuckDB's argument is a set of characters, and the server's a string.
RuleForm trimmed(const char* side) {
  return [side](const CallSite& call) -> Sql {
    const auto* set = call.args[1]->constant<std::string>();
    return set != nullptr && set->size() == 1 ? Sql(fmt::format("TRIM({} {{1}} FROM {{0}})", side)) : std::nullopt;
  };
}

/// A function that counts characters, and gives text.
std::string by_characters(std::string_view function, std::string_view more) {
  return as_bytes(fmt::format("{}({}, {})", function, as_characters("{0}"), more));
}

}  // namespace

Rules text_rules() {
  return {
      {"like", {kText, kText}, like},
      {"like_escape", {kText, kText, kText}, like_with_escape(false)},
      {"not_like_escape", {kText, kText, kText}, like_with_escape(true)},
      {"starts_with", {kText, kText}, "(LEFT({0}, LENGTH({1})) = {1})"},
      {"ends_with", {kText, kText}, "(RIGHT({0}, LENGTH({1})) = {1})"},
      {"contains", {kText, kText}, "(LOCATE({1}, {0}) > 0)"},
      {"instr",
       {kText, kText},
       fmt::format("(CHAR_LENGTH({}) + SIGN(LOCATE({{1}}, {{0}})))", as_characters("LEFT({0}, LOCATE({1}, {0}) - 1)"))},
      {"length", {kText}, "CHAR_LENGTH(" + as_characters("{0}") + ")"},
      {"strlen", {kText}, "LENGTH({0})"},
      {"octet_length", {kBlob}, "LENGTH({0})"},
      {"substring", {kText, kIntegers}, with_counts(by_characters("SUBSTRING", "{1}"), {{1, 1}})},
      {"substring",
       {kText, kIntegers, kIntegers},
       with_counts(by_characters("SUBSTRING", "{1}, {2}"), {{1, 1}, {2, 0}})},
      {"left", {kText, kIntegers}, with_counts(by_characters("LEFT", "{1}"), {{1, 0}})},
      {"right", {kText, kIntegers}, with_counts(by_characters("RIGHT", "{1}"), {{1, 0}})},
      {"trim", {kText, kText}, trimmed("BOTH")},
      {"ltrim", {kText, kText}, trimmed("LEADING")},
      {"rtrim", {kText, kText}, trimmed("TRAILING")},
      // MariaDB looks at the replacement only once it has a match.
      {"replace", {kText, kText, kText}, "IF({2} IS NULL, NULL, REPLACE({0}, {1}, {2}))"},
      {"||", {kText, kText}, "CONCAT({0}, {1})"},
      {"||", {kBlob, kBlob}, "CONCAT({0}, {1})"},
      {"concat", {kText}, "CONCAT_WS(_binary'', {*})", true},
      {"concat_ws", {kText, kText}, "CONCAT_WS({*})", true},
  };
}

}  // namespace dalang::mysql
