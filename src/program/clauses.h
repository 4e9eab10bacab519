// The SQL expressions among steps' arguments, made ready for their place in a query. Each is put between brackets on a
// line of its own, so it cannot become another clause, and an error can show it alone. These throw QueryError.
#pragma once

#include <string>
#include <string_view>

namespace dalang {

/// The text between line breaks. Its brackets, quotes and comments must be closed, and it must not be a list.
std::string enclosed(std::string_view text);

std::string condition_clause(std::string_view text);
/// An expression that may end in `AS name`, or else `*`.
std::string select_item(std::string_view text);
/// An expression that may end in `ASC` or `DESC`, and then in `NULLS FIRST` or `NULLS LAST`.
std::string sort_key(std::string_view text);

/// Whether the expression calls a window function, and has no subquery that the call could belong to.
bool calls_window(std::string_view text);

}  // namespace dalang
