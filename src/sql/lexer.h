// Just enough of SQL's lexical rules to find where a name or a call ends. DuckDB does the parsing.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace dalang {

struct Token {
  enum class Kind : uint8_t { Word, QuotedName, String, Parameter, Symbol };
  Kind kind;
  size_t start;
  size_t end;
  std::string text;  ///< Without its quotes or its `$`. That of a `?` is its number in its statement, from 1.

  bool is(char symbol) const { return kind == Kind::Symbol && text[0] == symbol; }
  bool is_word(std::string_view word) const;
  /// Whether it is DESCRIBE, or a word that means the same.
  bool describes() const { return is_word("describe") || is_word("desc") || is_word("show"); }
  bool is_name() const { return kind == Kind::Word || kind == Kind::QuotedName || kind == Kind::String; }
};

/// Leaves out blanks and comments. Numbers come as words.
std::vector<Token> tokenize(std::string_view sql);

/// With a space for each of Unicode's other blanks between the tokens. DuckDB does that too, and its positions are
/// those in the changed text.
std::string with_plain_blanks(std::string_view sql);

}  // namespace dalang
