// Where the statements of a script start and end.
#pragma once

#include "sql/query_text.h"

namespace dalang {

/// A statement without its semicolon, or a part of one.
struct ScriptPiece {
  std::string text;
  size_t line = 1;
  size_t column = 1;

  /// The text after as many blanks as put it at its line and column, so that errors point into the script.
  std::string in_place() const;
};

/// Leaves out empty statements. Throws QueryError for a quote or a comment that is not closed, and for bytes that are
/// not text.
std::vector<ScriptPiece> split_script(std::string_view script);

/// The only statement of the text, in its place. Throws QueryError if there are more or none.
std::string one_statement(std::string_view sql);

/// The text from a token to the end.
ScriptPiece rest_from(const QueryText& text, const Token& first);

}  // namespace dalang
