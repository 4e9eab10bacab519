#include "dalang/sqlgen/regex.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace dalang {
namespace {

// PostgreSQL copies the body of a counted repeat, and gives up on a large automaton.
constexpr size_t kLongestPattern = 200;
constexpr int kMostRepeats = 64;

bool is_digit(char32_t code) { return code >= '0' && code <= '9'; }
bool is_alphanumeric(char32_t code) { return is_digit(code) || ((code | 0x20) >= 'a' && (code | 0x20) <= 'z'); }

std::string spelled(char32_t code, RegexFlavor flavor) {
  if (is_alphanumeric(code)) return {static_cast<char>(code)};
  const auto number = static_cast<uint32_t>(code);
  if (flavor == RegexFlavor::Java) return fmt::format("\\x{{{:x}}}", number);
  return code <= 0xffff ? fmt::format("\\u{:04x}", number) : fmt::format("\\U{:08x}", number);
}

/// What goes between brackets for \d, \s and \w. In RE2 they hold only ASCII, and \s has no vertical tab.
const char* class_members(char letter) {
  if (letter == 'd') return "0-9";
  if (letter == 's') return R"(\t\n\f\r )";
  return letter == 'w' ? "0-9A-Za-z_" : nullptr;
}

/// Each step reads one construct from the front of the pattern and writes it, or returns false.
class RegexTranslator {
 public:
  RegexTranslator(std::string_view pattern, RegexFlavor flavor) : rest_(pattern), flavor_(flavor) {}

  std::optional<TranslatedRegex> translate() {
    if (!alternatives() || !rest_.empty()) return std::nullopt;
    return TranslatedRegex{written_, groups_, optional_};
  }

 private:
  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }
  bool copy(std::string_view text) {
    if (!take(text)) return false;
    written_ += text;
    return true;
  }
  bool at_one_of(std::string_view characters) const {
    return !rest_.empty() && characters.find(rest_[0]) != std::string_view::npos;
  }

  bool is_java() const { return flavor_ == RegexFlavor::Java; }

  bool alternatives() {
    bool any_optional = false;
    bool all_optional = true;
    while (!rest_.empty() && rest_[0] != ')') {
      if (copy("|")) {
        any_optional |= std::exchange(all_optional, true);
        continue;
      }
      if (at_one_of("^$")) {
        if (!anchor()) return false;
        continue;
      }
      const bool is_group = rest_[0] == '(';
      optional_ = false;
      if (!atom() || !repeat(is_group)) return false;
      all_optional &= optional_;
    }
    optional_ = any_optional || all_optional;
    return true;
  }

  /// Only at the edge of the pattern or beside a bar. DuckDB misreads some others when it turns a pattern into LIKE.
  bool anchor() {
    const bool after_bar = written_.ends_with('|');
    const bool at_start = written_.empty();
    if (copy("^")) return at_start || after_bar || at_one_of("|");
    take("$");
    // Java's own also matches before a last line break.
    written_ += is_java() ? "\\z" : "$";
    return rest_.empty() || after_bar || at_one_of("|");
  }

  bool atom() {
    if (copy("(?:")) return alternatives() && copy(")");
    if (take("(")) {
      ++groups_;
      written_ += is_java() ? "(" : "(?:";
      return alternatives() && copy(")");
    }
    if (copy("[")) return bracket();
    if (take(".")) {
      written_ += "[^\\n]";
      return true;
    }
    if (rest_.size() > 1 && rest_[0] == '\\') {
      if (const char* members = class_members(static_cast<char>(rest_[1] | 0x20))) {
        written_ += fmt::format("[{}{}]", rest_[1] < 'a' ? "^" : "", members);
        rest_.remove_prefix(2);
        return true;
      }
    }
    return !at_one_of("*+?{") && character();
  }

  bool bracket() {
    copy("^");
    if (at_one_of("]")) return false;
    for (bool first = true; !copy("]"); first = false) {
      const char* members = rest_.size() > 1 && rest_[0] == '\\' ? class_members(rest_[1]) : nullptr;
      if (members != nullptr) {
        written_ += members;
        rest_.remove_prefix(2);
        continue;
      }
      if (at_one_of("[") || (at_one_of("-") && !first && !rest_.starts_with("-]"))) return false;
      const auto low = character();
      if (!low) return false;
      if (rest_.starts_with("-]") || !copy("-")) continue;
      const auto high = character();
      if (!high || *high < *low) return false;
    }
    return true;
  }

  bool repeat(bool of_group) {
    // Engines differ on repeats of an empty match, and Java's stack grows with each repeat of a group.
    if (is_java() && of_group && (at_one_of("*+") || (optional_ && at_one_of("{?")))) return false;
    optional_ |= at_one_of("*?");
    if (copy("{")) {
      const auto least = count();
      if (is_java() && of_group && rest_.starts_with(",}")) return false;
      optional_ |= least == 0;
      const auto most = copy(",") && !at_one_of("}") ? count() : least;
      if (!least || !most || *most < *least || !copy("}")) return false;
      // Repeats within repeats multiply.
      if (of_group && *most > 1) group_copies_ *= *most;
      if (group_copies_ > 8) return false;
    } else if (!copy("*") && !copy("+") && !copy("?")) {
      return true;
    }
    // Whether a repeat is greedy decides only where the match lies.
    if (take("?") && is_java()) written_ += '?';
    return true;
  }

  std::optional<int> count() {
    const std::string digits(rest_.substr(0, rest_.find_first_not_of("0123456789")));
    if (digits.empty() || digits.size() > 2 || (digits.size() == 2 && digits[0] == '0')) return std::nullopt;
    copy(digits);
    const int number = std::stoi(digits);
    return number <= kMostRepeats ? std::optional(number) : std::nullopt;
  }

  /// One literal character, which may be escaped.
  std::optional<char32_t> character() {
    const bool escaped = take("\\");
    if (rest_.empty()) return std::nullopt;
    const auto lead = static_cast<unsigned char>(rest_[0]);
    const int bytes = std::max(std::countl_one(lead), 1);
    char32_t code = bytes == 1 ? lead : lead & (0x7fU >> bytes);
    for (const char byte : rest_.substr(1, bytes - 1)) code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
    rest_.remove_prefix(std::min<size_t>(bytes, rest_.size()));
    if (escaped && (bytes > 1 || is_alphanumeric(code))) {
      const size_t control =
          bytes > 1 ? std::string_view::npos : std::string_view("tnfr").find(static_cast<char>(code));
      if (control == std::string_view::npos) return std::nullopt;
      code = static_cast<unsigned char>(std::string_view("\t\n\f\r")[control]);
    }
    if (code == 0) return std::nullopt;
    written_ += spelled(code, flavor_);
    return code;
  }

  std::string_view rest_;
  RegexFlavor flavor_;
  std::string written_;
  int groups_ = 0;
  bool optional_ = false;  ///< Whether what was read last can match the empty text.
  int group_copies_ = 1;
};

}  // namespace

std::optional<TranslatedRegex> translate_regex(std::string_view pattern, RegexFlavor flavor) {
  if (pattern.size() > kLongestPattern) return std::nullopt;
  return RegexTranslator(pattern, flavor).translate();
}

}  // namespace dalang
