// Cuts a statement at its keywords, since DuckDB gives no syntax tree for one that is not a query. What lies between
// them goes into queries as it stands.
#pragma once

#include "sql/query_text.h"

namespace dalang {

/// Some tokens of a statement. What takes tokens takes them from its front. A phrase is keywords or symbols with a
/// blank between them, and is never found inside brackets or a CASE. It throws QueryError, with the place.
class SqlPart {
 public:
  using Phrases = std::initializer_list<std::string_view>;

  explicit SqlPart(std::shared_ptr<const QueryText> text) : text_(std::move(text)), end_(text_->tokens().size()) {}

  /// The index of its first token in the statement.
  size_t first() const { return first_; }
  size_t size() const { return end_ - first_; }
  bool empty() const { return first_ == end_; }
  const Token& operator[](size_t index) const { return text_->tokens().at(first_ + index); }

  bool has_at(size_t index, std::string_view phrase) const;
  bool starts_with(std::string_view phrase) const { return has_at(0, phrase); }
  /// The index at which the first of these starts, or size().
  size_t find(Phrases phrases) const;
  bool contains(Phrases phrases) const { return find(phrases) < size(); }
  /// Whether it has the word anywhere, also inside brackets.
  bool mentions(std::string_view word) const;
  /// Whether it is one name, with any dots.
  bool is_dotted_name() const;

  bool accept(std::string_view phrase);
  void expect(std::string_view phrase);
  SqlPart take(size_t count);
  SqlPart take_until(Phrases phrases) { return take(find(phrases)); }
  /// What the parentheses that come next hold, if some do.
  std::optional<SqlPart> take_group();
  /// Empty if no name comes next.
  std::vector<std::string> take_dotted_name();
  /// Throws with this message if any tokens are left.
  void expect_end(const std::string& message) const;

  /// Leaves out an empty last part, as after a trailing comma.
  std::vector<SqlPart> split(std::string_view separator) const;
  /// Without parentheses that are around all of it.
  SqlPart unwrapped() const;

  /// Its text, with marks that say where it came from. Only spliced_text() can read SQL that has them.
  std::string sql() const;
  /// Its text on one line, for people.
  std::string shown() const;
  [[noreturn]] void fail(const std::string& message) const;

 private:
  /// The number of its tokens if it stands at the index, and else 0.
  size_t match(size_t index, std::string_view phrase) const;
  /// False for a word that its place makes a name, or a part of IS DISTINCT FROM.
  bool may_be_keyword(size_t index) const;
  /// 1 if the token opens a bracket or a CASE, and -1 if it closes one.
  int nesting(size_t index) const;

  std::shared_ptr<const QueryText> text_;
  size_t first_ = 0;
  size_t end_;
};

struct SplicedText {
  std::string sql;
  std::shared_ptr<const TextOrigin> origin;
};

/// Takes the marks out of SQL that holds parts of the statement.
SplicedText spliced_text(std::string_view marked, std::shared_ptr<const QueryText> statement);

}  // namespace dalang
