// A call of a table function that reads files, as `read_csv('x.csv', header = true)`.
#pragma once

#include "dalang/argument.h"
#include "dalang/platform/embedded.h"

namespace dalang::duck {

/// Its parts are SQL.
struct ReaderCall {
  std::string function;  ///< In lower case, like the options' names.
  std::string files;
  std::vector<std::pair<std::string, std::string>> options;

  bool has(std::string_view option) const;
  /// Up to its closing bracket, so that more options can follow.
  std::string open_sql() const;
};

/// Nothing unless it has one argument by position, and after that only named ones.
std::optional<ReaderCall> split_reader_call(std::string_view text);

struct ReaderArguments {
  std::vector<std::string> paths;
  Arguments options;  ///< A struct is a list of pairs.
};

/// Throws QueryError.
ReaderArguments evaluate_arguments(const ReaderCall& call, EmbeddedConnection& connection);

}  // namespace dalang::duck
