// Parameters arrive as text, and take the type that their place in the query needs.
#pragma once

#include <set>

#include "sql/json.h"
#include "sql/query_text.h"

namespace dalang {

/// Puts each parameter into the text as a constant: a quoted string, which DuckDB casts as its place needs,
/// or a number where a string will not do.
class ParameterBinder {
 public:
  /// Throws QueryError for a parameter without a value.
  ParameterBinder(const std::map<std::string, std::string>& values, QueryText& text);

  /// After binding failed: writes those that look like numbers as numbers. False if that changes nothing.
  bool retry_as_numbers();
  /// After that: writes each as text again if the query still `binds`, so that `007` stays text. False if none.
  bool retry_as_text(const std::function<bool()>& binds);
  /// Writes as numbers those that the bound plan would round, as in `integer_column > $half`. False if none.
  bool retry_rounded(const Json& plan);

 private:
  bool write_as_number(size_t start);

  struct Use {
    size_t end;
    std::string value;
    bool as_number = false;
  };
  QueryText& text_;
  std::map<size_t, Use> uses_;
};

}  // namespace dalang
