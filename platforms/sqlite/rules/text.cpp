#include <fmt/format.h>

#include "dalang/text.h"
#include "rules.h"

namespace dalang::sqlite {
namespace {

Sql concat(const CallSite& call) { return call.type == TypeId::Text ? Sql("dl_concat_ws('', {*})") : Sql(); }

/// ILIKE is LIKE over lower case, and always has an escape, if only an empty one.
Writer like(bool negated, bool folded) {
  return [=](const CallSite& call) -> Sql {
    const bool escapes = call.args.size() > 2;
    const auto* escape = escapes ? call.args[2]->constant<std::string>() : nullptr;
    if (escapes && (escape == nullptr || escape->size() > 1 || *escape == "%" || *escape == "_")) return {};
    return fmt::format("({}dl_like({}, {}))", negated ? "NOT " : "",
                       folded ? "dl_lower({0}), dl_lower({1})" : "{0}, {1}", escapes ? "{2}" : "''");
  };
}

/// SQLite holds no list, but split_part() takes an element of one at once.
Sql element(const CallSite& call) { return call.args[0]->calls("string_split") ? Sql("dl_part({0}, {1})") : Sql(); }

}  // namespace

std::vector<FunctionRule> text_rules(bool unusual_text) {
  std::vector<FunctionRule> rules = {
      {"like", {kText, kText}, namesake},
      {"like_escape", {kText, kText, kText}, like(false, false)},
      {"not_like_escape", {kText, kText, kText}, like(true, false)},
      {"~~*", {kText, kText}, like(false, true)},
      {"!~~*", {kText, kText}, like(true, true)},
      {"ilike_escape", {kText, kText, kText}, like(false, true)},
      {"not_ilike_escape", {kText, kText, kText}, like(true, true)},
      {"starts_with", {kText, kText}, namesake},
      {"ends_with", {kText, kText}, namesake},
      {"contains", {kText, kText}, namesake},
      {"instr", {kText, kText}, namesake},
      {"length", {kText}, namesake},
      {"strlen", {kText}, namesake},
      {"ascii", {kText}, namesake},
      {"unicode", {kText}, namesake},
      {"lower", {kText}, namesake},
      {"upper", {kText}, namesake},
      {"trim", {kText}, namesake},
      {"ltrim", {kText}, namesake},
      {"rtrim", {kText}, namesake},
      {"trim", {kText, kText}, namesake},
      {"ltrim", {kText, kText}, namesake},
      {"rtrim", {kText, kText}, namesake},
      {"substring", {kText, kCount}, namesake},
      {"left", {kText, kCount}, namesake},
      {"right", {kText, kCount}, namesake},
      {"repeat", {kText, kCount}, namesake},
      {"substring", {kText, kCount, kCount}, namesake},
      {"lpad", {kText, kCount, kText}, namesake},
      {"rpad", {kText, kCount, kText}, namesake},
      {"replace", {kText, kText, kText}, namesake},
      {"translate", {kText, kText, kText}, namesake},
      {"chr", {kCount}, namesake},
      {"||", {kText, kText}, "({0} || {1})"},
      {"concat", {kText}, concat, true},
      {"concat_ws", {kText}, namesake, true},
      {"string_split", {kText, kText}, "dl_split({0}, {1})"},
      {"array_extract", {kAny, kCount}, element},
      {"octet_length", {{TypeId::Blob}}, "length({0})"},
  };
  if (unusual_text) rules.push_back({"reverse", {kText}, namesake});
  return rules;
}

}  // namespace dalang::sqlite
