// Parameters that arrive as text take the type that their place in the query needs. Others keep their own.
#pragma once

#include <set>

#include "dalang/argument.h"
#include "sql/json.h"
#include "sql/query_text.h"

namespace dalang {

/// The value of `$name`, or null. Case is ignored, but an exact match wins.
const Argument* find_parameter(const Arguments& values, std::string_view name);

/// Puts each parameter into the text as a constant. Text becomes a quoted string, which DuckDB casts as its place
/// needs, or a number where a string will not do.
class ParameterBinder {
 public:
  /// Throws QueryError for a parameter without a value.
  ParameterBinder(const Arguments& values, QueryText& text);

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
