// The functions of text and blobs that the server computes exactly as DuckDB does. reverse() is absent: DuckDB keeps
// each grapheme whole, and the server knows only code points.
#include <fmt/format.h>

#include "dalang/text.h"
#include "rules.h"

namespace dalang::postgres {
namespace {

/// The most arguments that a function of the server takes.
constexpr size_t kMostArguments = 100;

/// `form`, which takes the listed arguments as positions or counts. The stage declines on a huge one.
RuleForm counted(std::string form, std::vector<size_t> counts, const Source& source) {
  return [form = std::move(form), counts = std::move(counts), &source](const CallSite& call) -> Sql {
    std::vector<std::string> tests;
    for (const size_t position : counts) {
      const auto* count = call.args[position]->constant<Int128>();
      if (count != nullptr && (*count < -kMostCount || *count > kMostCount)) return std::nullopt;
      if (count == nullptr) tests.push_back(fmt::format("{{{0}}} NOT BETWEEN -{1} AND {1}", position, kMostCount));
    }
    if (tests.empty()) return form;
    return decline_if(source, feature::kRareArguments, join(tests, " OR "), form);
  };
}

/// A negative position counts from the end, and a negative length takes what comes before the position.
RuleForm substring(const Source& source) {
  return [&source](const CallSite& call) {
    const auto is_plain = [&](size_t position) {
      const auto* count = call.args[position]->constant<Int128>();
      return count != nullptr && *count >= 0;
    };
    const std::string start =
        is_plain(1) ? "{1}::int4" : "(CASE WHEN {1} < 0 THEN length({0}) + 1 ELSE 0 END + {1}::int4)";
    if (call.args.size() == 2) return counted("substr({0}, " + start + ")", {1}, source)(call);
    const std::string range = is_plain(2) ? start + ", {2}::int4" : start + " + least({2}::int4, 0), abs({2}::int4)";
    return counted("substr({0}, " + range + ")", {1, 2}, source)(call);
  };
}

/// Where the server has nothing to pad with, it leaves the text short.
RuleForm padded(const std::string& function, const Source& source) {
  return [form = function + "({0}, {1}::int4, {2})", &source](const CallSite& call) {
    const auto* filler = call.args[2]->constant<std::string>();
    if (filler != nullptr && !filler->empty()) return counted(form, {1}, source)(call);
    return counted(fail_if("{2} = '' AND {1} > length({0})", "insufficient padding", form), {1}, source)(call);
  };
}

/// An empty separator splits into characters, and a NULL one does not split: the server has them the other way round.
constexpr auto kSplit =
    "(CASE WHEN {0} = '' THEN ARRAY[''] "
    "ELSE string_to_array({0}, CASE WHEN {1} = '' THEN NULL ELSE coalesce({1}, '') END) END)::{type}";

/// With string_split(), this is what split_part() stands for. A stored array need not start at 1, so it takes no other
/// list. A negative number counts from the end.
RuleForm part_of_split(const Source& source) {
  return [&source](const CallSite& call) -> Sql {
    if (!call.args[0]->calls("string_split")) return std::nullopt;
    const auto* part = call.args[1]->constant<Int128>();
    const std::string base =
        part != nullptr && *part >= 0 ? "" : "CASE WHEN {1} < 0 THEN cardinality({0}) + 1 ELSE 0 END + ";
    return counted("(({0})[" + base + "{1}::int4])", {1}, source)(call);
  };
}

/// Without a second argument, DuckDB trims every kind of space in Unicode.
std::string trim_spaces(std::string_view function) {
  return std::string(function) + R"(({0}, E' \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008)"
                                 R"(\u2009\u200a\u202f\u205f\u3000'))";
}

Sql with_all_arguments(const CallSite& call) {
  return call.args.size() <= kMostArguments ? Sql(call.function + "({*})") : std::nullopt;
}

Rules text_functions(const Source& source, const Server& server) {
  return {
      {"lower", {kText}, if_any(case_mapped("{0}", false, source, server))},
      {"upper", {kText}, if_any(case_mapped("{0}", true, source, server))},
      error_rule(),
      {"instr", {kText, kText}, "strpos({0}, {1})"},
      {"length", {kText}, "length({0})"},
      {"strlen", {kText}, "octet_length({0})"},
      {"substring", {kText, kIntegers}, substring(source)},
      {"substring", {kText, kIntegers, kIntegers}, substring(source)},
      {"left", {kText, kIntegers}, counted("left({0}, {1}::int4)", {1}, source)},
      {"right", {kText, kIntegers}, counted("right({0}, {1}::int4)", {1}, source)},
      {"repeat", {kText, kIntegers}, counted("repeat({0}, {1}::int4)", {1}, source)},
      {"lpad", {kText, kIntegers, kText}, padded("lpad", source)},
      {"rpad", {kText, kIntegers, kText}, padded("rpad", source)},
      {"string_split", {kText, kText}, kSplit},
      {"array_extract", {TypeSet{TypeId::List}, kIntegers}, part_of_split(source)},
      {"trim", {kText}, trim_spaces("btrim")},
      {"ltrim", {kText}, trim_spaces("ltrim")},
      {"rtrim", {kText}, trim_spaces("rtrim")},
      {"trim", {kText, kText}, "btrim({0}, {1})"},
      {"ltrim", {kText, kText}, "ltrim({0}, {1})"},
      {"rtrim", {kText, kText}, "rtrim({0}, {1})"},
      {"replace", {kText, kText, kText}, "replace({0}, {1}, {2})"},
      {"translate", {kText, kText, kText}, "translate({0}, {1}, {2})"},
      {"||", {kText, kText}, "({0} || {1})"},
      {"concat", {kText}, with_all_arguments, true},
      {"concat_ws", {kText, kText}, with_all_arguments, true},
      {"ascii", {kText}, "ascii({0})"},
      {"unicode", {kText}, "(CASE ascii({0}) WHEN 0 THEN -1 ELSE ascii({0}) END)"},
      // The server's text has no zero byte, and its other errors here are not marked as the data's.
      {"chr",
       {kIntegers},
       if_any(decline_if(source, feature::kRareArguments,
                         "{0} NOT BETWEEN 1 AND 1114111 OR {0} BETWEEN 55296 AND 57343", "chr({0})"))},
      {"md5", {kText}, "md5({0})"},
      {"sha256", {kText}, "encode(sha256(convert_to({0}, 'UTF8')), 'hex')"},
      {"encode", {kText}, "convert_to({0}, 'UTF8')"},
      {"greatest", {kText}, "(greatest({<*}) COLLATE \"default\")", true},
      {"least", {kText}, "(least({<*}) COLLATE \"default\")", true},
  };
}

Rules blob_functions() {
  return {
      {"octet_length", {kBlob}, "octet_length({0})"},
      {"||", {kBlob, kBlob}, "({0} || {1})"},
      {"md5", {kBlob}, "md5({0})"},
      {"sha256", {kBlob}, "encode(sha256({0}), 'hex')"},
      {"hex", {kBlob}, "translate(encode({0}, 'hex'), 'abcdef', 'ABCDEF')"},
  };
}

}  // namespace

// pg_c_utf8 maps one code point to one, as DuckDB does, by the Unicode version of the server's release. That of 17 is
// DuckDB's, 15.1. A later one may give any letter a new partner, so each must be compared before it is trusted.
Sql case_mapped(const std::string& operand, bool upper, const Source& source, const Server& server) {
  const int release = server.version / 10'000;
  if (release != 17 && release != 18) return std::nullopt;
  // DuckDB alone has a capital sharp s.
  std::string form =
      upper ? R"((replace(upper()" + operand + R"( COLLATE pg_c_utf8), E'\u00df', E'\u1e9e') COLLATE "default"))"
            : "(lower(" + operand + R"( COLLATE pg_c_utf8) COLLATE "default"))";
  if (release == 17) return form;
  const char* paired_in_unicode_16 = upper ? R"(\u019b\u0264\u1c8a\ua7cd\ua7db\U00010d70-\U00010d85)"
                                           : R"(\u1c89\ua7cb\ua7cc\ua7da\ua7dc\U00010d50-\U00010d65)";
  return decline_if(source, feature::kRareArguments,
                    fmt::format("{} COLLATE \"C\" ~ '[{}]'", operand, paired_in_unicode_16), form, {operand, "text"});
}

Rules text_rules(const Source& source, const Server& server) {
  Rules rules = blob_functions();
  // In another encoding, the server may count other things than code points.
  if (server.is_utf8) add(rules, text_functions(source, server));
  return rules;
}

}  // namespace dalang::postgres
