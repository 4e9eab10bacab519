// The user's SQL, edits to it, and errors that point into it.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "dalang/error.h"
#include "sql/lexer.h"

namespace dalang {

struct TextOrigin;

class QueryText {
 public:
  /// Text that a program wrote has each of the user's expressions on a line of its own, whose number means nothing.
  enum class Author : uint8_t { User, Program };

  explicit QueryText(std::string sql, Author author = Author::User, std::shared_ptr<const TextOrigin> origin = {})
      : original_(std::move(sql)), tokens_(tokenize(original_)), author_(author), origin_(std::move(origin)) {}

  const std::string& original() const { return original_; }
  Author author() const { return author_; }
  const std::vector<Token>& tokens() const { return tokens_; }
  /// The index of the token that starts at a byte offset.
  std::optional<size_t> token_at(size_t offset) const;

  /// Replaces the original's bytes from `start` to `end`. An edit inside another has no effect.
  void replace(size_t start, size_t end, std::string text) { edits_[start] = {end, std::move(text)}; }
  /// A stretch of the original with its edits.
  std::string edited(size_t start = 0, size_t end = std::string::npos) const;
  /// The offset in the original of an offset in edited().
  size_t original_offset(size_t offset) const { return original_offsets({offset})[0]; }
  /// The same for many, in one pass over the edits.
  std::vector<size_t> original_offsets(const std::vector<size_t>& ascending) const;

  /// An error with the line and column of an offset in the original, and that line.
  QueryError error_at(std::optional<size_t> offset, const std::string& message) const;
  /// With only the line and the column, for text that may hold a password.
  QueryError error_without_text(size_t offset, const std::string& message) const;

 private:
  struct Edit {
    size_t end;
    std::string text;
  };
  std::string original_;
  std::vector<Token> tokens_;
  Author author_;
  std::shared_ptr<const TextOrigin> origin_;
  std::map<size_t, Edit> edits_;
};

/// Where the user's parts of a query stand in the statement that they were cut from.
struct TextOrigin {
  struct Stretch {
    size_t start;
    size_t size;
    size_t start_in_statement;
  };

  /// What lies between the stretches is laid to the statement's start.
  size_t offset_in_statement(size_t offset) const;

  std::shared_ptr<const QueryText> statement;
  std::vector<Stretch> stretches;
};

}  // namespace dalang
