// The syntax of Java's .properties files.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace dalang {

struct JavaProperty {
  std::string value;
  size_t line = 0;  ///< Where its key is.
};

/// By key; the last of several wins. Text that is not UTF-8 is Latin-1. Throws UsageError, which names `file`.
std::map<std::string, JavaProperty> parse_java_properties(std::string_view text, const std::string& file);

}  // namespace dalang
