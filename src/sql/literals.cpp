#include "sql/literals.h"

#include <fmt/format.h>

#include "dalang/error.h"
#include "dalang/plan/operators.h"
#include "dalang/text.h"

namespace dalang {
namespace {

std::string text_sql(const std::string& text) {
  if (!is_utf8(text)) throw QueryError("a text value is not UTF-8.");
  if (text.find('\0') == std::string::npos) return quote_text(text);
  return "(" + replace_all(quote_text(text), std::string_view("\0", 1), "' || chr(0) || '") + ")";
}

std::string list_sql(const Argument::List& list) {
  std::vector<std::string> items;
  for (const auto& item : list) items.push_back(literal_sql(item));
  return "[" + join(items, ", ") + "]";
}

}  // namespace

std::string literal_sql(const Argument& value) {
  return std::visit(
      Overloaded{
          [](std::nullptr_t) -> std::string { return "NULL"; },
          [](bool flag) -> std::string { return flag ? "TRUE" : "FALSE"; },
          [](int64_t number) { return number < 0 ? fmt::format("({})", number) : std::to_string(number); },
          [](double number) { return fmt::format("CAST('{}' AS DOUBLE)", number); },
          [](const std::string& text) { return text_sql(text); },
          [](const Argument::List& list) { return list_sql(list); },
          [](const Argument::Typed& typed) { return fmt::format("CAST({} AS {})", text_sql(typed.text), typed.type); },
      },
      value.value());
}

}  // namespace dalang
