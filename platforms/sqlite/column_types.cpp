#include "column_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <utility>

#include "dalang/error.h"
#include "dalang/text.h"
#include "declared_type.h"

namespace dalang::sqlite {
namespace {

bool is_plain(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0 || (c & 0x80) != 0; }

std::string_view take(std::string_view& text, size_t size) {
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<std::string> take_name(std::string_view& text) {
  if (!text.starts_with('"')) {
    const std::string_view name = take(text, std::ranges::find_if_not(text, is_plain) - text.begin());
    return name.empty() ? std::nullopt : std::optional<std::string>(name);
  }
  size_t end = text.find('"', 1);
  while (end != std::string_view::npos && text.substr(end + 1).starts_with('"')) end = text.find('"', end + 2);
  if (end == std::string_view::npos) return {};
  return replace_all(take(text, end + 1).substr(1, end - 1), "\"\"", "\"");
}

/// Up to the next comma outside parentheses.
std::string_view take_type(std::string_view& text) {
  const size_t end = text.find(',');
  return trim(take(text, text.find('(') < end ? text.find(',', text.find(')')) : end));
}

/// A declaration may say anything, but a misspelled type here must not pass for text.
std::optional<Type> type_named(std::string_view spelling) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"bigint", "integer", "double", "real", "varchar", "text", "blob", "boolean",
                                       "date", "time", "timestamp", "timestamptz"});
  const std::string name = to_lower(spelling);
  const Type type = type_from_declaration(name);
  const bool is_decimal = type.id() == TypeId::Decimal && name.ends_with(')');
  return is_decimal || std::ranges::find(kNames, name) != kNames.end() ? std::optional(type) : std::nullopt;
}

}  // namespace

std::vector<ColumnType> parse_column_types(const std::string& source, std::string_view text) {
  std::vector<ColumnType> entries;
  for (text = trim(text); !text.empty(); take(text, 1), text = trim(text)) {
    const std::string_view entry = text;
    const auto next_name = [&] { return take(text, 1) == "." ? take_name(text) : std::nullopt; };
    auto table = take_name(text);
    auto column = next_name();
    if (table && equals_ignoring_case(*table, "main") && text.starts_with('.'))
      table = std::exchange(column, next_name());
    if (!table || !column || text.empty() || !trim(take(text, 1)).empty()) {
      reject_column_types(source, fmt::format("expected TABLE.COLUMN TYPE at '{}'", entry));
    }
    const std::string_view spelling = take_type(text);
    const auto type = type_named(spelling);
    if (!type) {
      reject_column_types(source,
                          fmt::format("'{}' is not one of BIGINT, DOUBLE, DECIMAL(p,s), VARCHAR, BLOB, BOOLEAN, "
                                      "DATE, TIME, TIMESTAMP and TIMESTAMPTZ",
                                      spelling));
    }
    const auto is_same = [&](const ColumnType& other) {
      return equals_ignoring_case(other.table, *table) && equals_ignoring_case(other.column, *column);
    };
    if (std::ranges::any_of(entries, is_same)) {
      reject_column_types(source, fmt::format("{}.{} is named twice", spelled_name(*table), spelled_name(*column)));
    }
    entries.push_back({*table, *column, *type});
  }
  return entries;
}

void reject_column_types(const std::string& source, const std::string& problem) {
  throw UsageError(fmt::format("sources.{}.column_types: {}", source, printable(problem)));
}

std::string spelled_name(const std::string& name) {
  return !name.empty() && std::ranges::all_of(name, is_plain) ? name : quote_name(name);
}

}  // namespace dalang::sqlite
