// The values of the options of read_csv and read_xlsx. All of this throws QueryError.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dalang/argument.h"

namespace dalang::duck {

constexpr int64_t kDefaultMostRejects = 1000;

struct DeclaredColumn {
  std::string name;  ///< Empty in a list of types by position.
  std::string type;  ///< As SQL spells it.

  bool operator==(const DeclaredColumn&) const = default;
};

/// Parameters and settings are text, so text may stand for any kind of value.
struct ReaderOption {
  const Argument& value;
  std::string label;  ///< What messages call the option.

  [[noreturn]] void refuse(std::string_view wanted) const;

  std::string text() const;
  /// Whether it is the first of two words.
  bool either(std::string_view first, std::string_view second) const;
  bool flag() const;
  int64_t count(int64_t least = 0) const;
  /// Zero stands for none.
  char character() const;
  char decimal_separator() const { return either(".", ",") ? '.' : ','; }
  std::vector<std::string> texts() const;
  /// A list, or text with commas.
  std::vector<std::string> names() const;
  std::string date_format() const;
  /// A list of pairs of name and type, a list of types, or text such as `id BIGINT, day DATE`.
  std::vector<DeclaredColumn> types() const;
  /// The same, where each needs a name.
  std::vector<DeclaredColumn> columns() const;
};

/// A point or a comma between thousands leaves the other for decimals.
void settle_number_marks(std::optional<char>& decimal_separator, const std::optional<std::string>& thousands);

}  // namespace dalang::duck
