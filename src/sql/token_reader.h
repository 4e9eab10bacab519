// Reads the few words of a statement that DuckDB gives no syntax tree for.
#pragma once

#include "sql/query_text.h"

namespace dalang {

class TokenReader {
 public:
  /// `text` must outlive it.
  explicit TokenReader(const QueryText& text, size_t first = 0) : text_(text), next_(first) {}

  /// Null past the end.
  const Token* peek(size_t ahead = 0) const {
    return next_ + ahead < text_.tokens().size() ? &text_.tokens()[next_ + ahead] : nullptr;
  }
  /// Where the next token starts, or where the last one ends.
  size_t offset() const { return peek() != nullptr ? peek()->start : taken().end; }
  const Token& taken() const { return text_.tokens().at(next_ - 1); }
  const Token& take() { return text_.tokens().at(next_++); }

  /// These take what they are given if all of it comes next, and else nothing.
  bool accept(std::initializer_list<std::string_view> words) {
    size_t count = 0;
    for (const std::string_view word : words) {
      const Token* token = peek(count++);
      if (token == nullptr || !token->is_word(word)) return false;
    }
    next_ += count;
    return true;
  }
  bool accept(char symbol) {
    if (peek() == nullptr || !peek()->is(symbol)) return false;
    ++next_;
    return true;
  }

  /// The parts of the name that comes next, if one does.
  std::vector<std::string> dotted_name() {
    std::vector<std::string> parts;
    const auto is_name = [](const Token* token) { return token != nullptr && token->is_name(); };
    if (!is_name(peek())) return parts;
    do {
      parts.push_back(take().text);
    } while (is_name(peek(1)) && accept('.'));
    return parts;
  }

 private:
  const QueryText& text_;
  size_t next_;
};

}  // namespace dalang
