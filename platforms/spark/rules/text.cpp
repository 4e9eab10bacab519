// The functions of text and blobs.
#include <fmt/format.h>

#include "dalang/text.h"
#include "rules.h"

namespace dalang::spark {
namespace {

// Spark maps case by ICU, which gives some letters several, and knows pairs that are newer than DuckDB's Unicode 15.1.
constexpr std::string_view kOtherUpper =
    R"([\u0149\u019b\u01f0\u0264\u0390\u03b0\u0587\u1c8a\u1e96-\u1e9a\u1f50\u1f52\u1f54\u1f56\u1f80-\u1ffc)"
    R"(\ua7cd-\ua7db\ufb00-\ufb17\x{10d70}-\x{10d85}\x{16ebb}-\x{16ed3}])";
constexpr std::string_view kOtherLower = R"([\u1c89\ua7cb-\ua7dc\x{10d50}-\x{10d65}\x{16ea0}-\x{16eb8}])";
/// Any but Latin, Greek, Cyrillic, kana, Han and faces, each of which is a grapheme by itself.
constexpr std::string_view kMayCombine =
    R"([^\x00-\x0c\x0e-\u02ff\u0370-\u0482\u3041-\u3096\u30a0-\u30ff\u4e00-\u9fff\x{1f600}-\x{1f64f}])";
/// Without a second argument, DuckDB trims every kind of space in Unicode.
constexpr std::string_view kSpaces =
    R"(' \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000')";

std::string has_letter(const std::string& operand, std::string_view letters) {
  return fmt::format("octet_length({0}) > length({0}) AND {0} RLIKE {1}", operand, text_in_form(letters));
}

/// `form`, which takes the listed arguments as positions or counts. The stage declines on a huge one.
RuleForm counted(std::string form, std::vector<size_t> counts, const DialectOptions& options) {
  return [form = std::move(form), counts = std::move(counts), &options](const CallSite& call) -> Sql {
    std::vector<std::string> tests;
    for (const size_t position : counts) {
      if (count_in(call, position, -kMostCount)) continue;
      tests.push_back(fmt::format("{{{0}}} < -{1} OR {{{0}}} > {1}", position, kMostCount));
    }
    return tests.empty() ? form : decline_if(options, feature::kRareArguments, join(tests, " OR "), form);
  };
}

/// A negative position counts from the end, and a negative length takes what comes before the position. What lies
/// before the text's start counts towards the length.
RuleForm substring(const DialectOptions& options) {
  return [&options](const CallSite& call) -> Sql {
    const auto start = count_in(call, 1, 1);
    const std::string from = "(IF({1} < 0, length({0}) + 1, 0) + {1})";
    if (call.args.size() == 2) {
      if (start) return fmt::format("substring({{0}}, {})", *start);
      return counted(fmt::format("substring({{0}}, CAST(IF({0} < 1, 1, {0}) AS INT))", from), {1}, options)(call);
    }
    if (const auto length = count_in(call, 2, 0); start && length) {
      return fmt::format("substring({{0}}, {}, {})", *start, *length);
    }
    const std::string first = fmt::format("greatest({} + least({{2}}, 0), 1)", from);
    const std::string form =
        fmt::format("substring({{0}}, CAST({0} AS INT), CAST({1} + greatest({{2}}, 0) - {0} AS INT))", first, from);
    return counted(unless_null({"{1}", "{2}"}, form), {1, 2}, options)(call);
  };
}

/// Where Spark has nothing to pad with, it leaves the text short.
RuleForm padded(const std::string& function, const DialectOptions& options) {
  return [form = function + "({0}, CAST(greatest({1}, 0) + {1} * 0 AS INT), {2})", &options](const CallSite& call) {
    const auto* filler = call.args[2]->constant<std::string>();
    if (filler != nullptr && !filler->empty()) return counted(form, {1}, options)(call);
    return counted(fail_if("{2} = '' AND {1} > length({0})", "insufficient padding", form), {1}, options)(call);
  };
}

/// Spark splits at a regular expression. An empty separator splits into characters, and a NULL one does not split.
constexpr auto kSplit =
    R"(IF({1} IS NULL OR {0} = '', IF({0} IS NULL, NULL, array({0})), )"
    R"(split({0}, IF({1} = '', '', concat('\\Q', replace({1}, '\\E', '\\E\\\\E\\Q'), '\\E')), -1)))";

/// Spark's own takes the code modulo 256. The mark of the byte order keeps a U+FEFF from being read as one.
constexpr auto kCharacter = "decode(unhex(concat('0000FEFF', lpad(hex({0}), 8, '0'))), 'UTF-32')";

}  // namespace

// DuckDB has a capital sharp s, no dot on the small partner of a dotted I, and no final sigma.
Sql case_mapped(const std::string& operand, bool upper, const DialectOptions& options) {
  const std::string form = upper ? R"(upper(replace()" + operand + R"(, '\u00df', '\u1e9e')))"
                                 : R"(lower(replace(replace()" + operand + R"(, '\u0130', 'i'), '\u03a3', '\u03c3')))";
  return decline_if(options, feature::kRareLetters, has_letter(operand, upper ? kOtherUpper : kOtherLower), form);
}

Rules text_rules(const DialectOptions& options) {
  const auto mapped = [&options](bool upper) -> RuleForm {
    return [upper, &options](const CallSite&) { return case_mapped("{0}", upper, options); };
  };
  return {
      {"lower", {kText}, mapped(false)},
      {"upper", {kText}, mapped(true)},
      // The space tells the message from those of the dialect's own forms.
      {"error", {kText}, "CAST(IF({0} IS NULL, NULL, raise_error(concat(' ', {0}))) AS {type})"},
      {"instr", {kText, kText}, "CAST(instr({0}, {1}) AS BIGINT)"},
      {"length", {kText}, "CAST(length({0}) AS BIGINT)"},
      {"strlen", {kText}, "CAST(octet_length({0}) AS BIGINT)"},
      {"substring", {kText, kIntegers}, substring(options)},
      {"substring", {kText, kIntegers, kIntegers}, substring(options)},
      {"left",
       {kText, kIntegers},
       counted("substring({0}, 1, CAST(IF({1} < 0, length({0}), 0) + {1} AS INT))", {1}, options)},
      {"right",
       {kText, kIntegers},
       counted("substring({0}, CAST(IF({1} < 0, 0, greatest(length({0}), {1})) + 1 - {1} AS INT))", {1}, options)},
      {"repeat", {kText, kIntegers}, counted("repeat({0}, CAST({1} AS INT))", {1}, options)},
      {"lpad", {kText, kIntegers, kText}, padded("lpad", options)},
      {"rpad", {kText, kIntegers, kText}, padded("rpad", options)},
      {"string_split", {kText, kText}, kSplit},
      {"trim", {kText}, fmt::format("trim(BOTH {} FROM {{0}})", kSpaces)},
      {"ltrim", {kText}, fmt::format("trim(LEADING {} FROM {{0}})", kSpaces)},
      {"rtrim", {kText}, fmt::format("trim(TRAILING {} FROM {{0}})", kSpaces)},
      {"trim", {kText, kText}, "trim(BOTH {1} FROM {0})"},
      {"ltrim", {kText, kText}, "trim(LEADING {1} FROM {0})"},
      {"rtrim", {kText, kText}, "trim(TRAILING {1} FROM {0})"},
      {"replace", {kText, kText, kText}, "replace({0}, {1}, {2})"},
      // To Spark, a zero byte stands for no character.
      {"translate",
       {kText, kText, kText},
       declining(options, feature::kRareArguments, R"(contains({2}, '\u0000'))", "translate({0}, {1}, {2})")},
      {"reverse", {kText}, declining(options, feature::kRareLetters, has_letter("{0}", kMayCombine), "reverse({0})")},
      {"||", {kText, kText}, "concat({0}, {1})"},
      {"concat", {kText}, "concat_ws('', {*})", true},
      {"concat_ws", {kText, kText}, "concat_ws({*})", true},
      {"ascii", {kText}, "ascii({0})"},
      {"unicode", {kText}, "IF({0} = '', -1, ascii({0}))"},
      {"chr",
       {kIntegers},
       declining(options, feature::kRareArguments, "{0} < 0 OR {0} > 1114111 OR {0} div 2048 = 27", kCharacter)},
      {"md5", {kText | kBlob}, "md5({0})"},
      {"sha256", {kText | kBlob}, "sha2({0}, 256)"},
      {"encode", {kText}, "CAST({0} AS BINARY)"},
      {"octet_length", {kBlob}, "CAST(octet_length({0}) AS BIGINT)"},
      {"||", {kBlob, kBlob}, "concat({0}, {1})"},
      {"hex", {kBlob}, "hex({0})"},
  };
}

}  // namespace dalang::spark
