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
  std::string text;  ///< Without its quotes or its `$`.

  bool is(char symbol) const { return kind == Kind::Symbol && text[0] == symbol; }
  bool is_word(std::string_view word) const;
  bool is_name() const { return kind == Kind::Word || kind == Kind::QuotedName || kind == Kind::String; }
};

/// Leaves out blanks and comments. Numbers come as words.
std::vector<Token> tokenize(std::string_view sql);

}  // namespace dalang
