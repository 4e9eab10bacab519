#include "dalang/platform/column_overrides.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <map>
#include <optional>
#include <utility>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang {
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

std::optional<Type> decimal_named(std::string_view name) {
  constexpr auto kWords = std::to_array<std::string_view>({"decimal", "dec", "numeric", "number", "num"});
  const size_t open = name.find('(');
  if (open == std::string_view::npos || !name.ends_with(')')) return {};
  const auto numbers = split(name.substr(open + 1, name.size() - open - 2), ',');
  if (std::ranges::count(kWords, trim(name.substr(0, open))) == 0 || numbers.empty() || numbers.size() > 2) return {};
  const auto read = [](const std::string& digits) {
    int number = -1;
    const char* end = digits.data() + digits.size();
    return std::from_chars(digits.data(), end, number).ptr == end ? number : -1;
  };
  const int width = read(numbers[0]);
  const int scale = numbers.size() == 2 ? read(numbers[1]) : 0;
  if (width < 1 || width > Type::kMaxDecimalWidth || scale < 0 || scale > width) return {};
  return Type::decimal(width, scale);
}

std::optional<Type> type_named(std::string_view spelling) {
  static const std::map<std::string, TypeId> kTypes = {
      {"bigint", TypeId::Int64}, {"integer", TypeId::Int64},       {"double", TypeId::Double},
      {"real", TypeId::Double},  {"varchar", TypeId::Text},        {"text", TypeId::Text},
      {"blob", TypeId::Blob},    {"boolean", TypeId::Boolean},     {"date", TypeId::Date},
      {"time", TypeId::Time},    {"timestamp", TypeId::Timestamp}, {"timestamptz", TypeId::TimestampTz}};
  const std::string name = to_lower(spelling);
  const auto plain = kTypes.find(name);
  return plain != kTypes.end() ? std::optional<Type>(plain->second) : decimal_named(name);
}

}  // namespace

std::vector<ColumnOverride> parse_column_overrides(const std::string& source, std::string_view text) {
  std::vector<ColumnOverride> entries;
  for (text = trim(text); !text.empty(); take(text, 1), text = trim(text)) {
    const std::string_view entry = text;
    const auto next_name = [&] { return take(text, 1) == "." ? take_name(text) : std::nullopt; };
    auto table = take_name(text);
    auto column = next_name();
    if (table && equals_ignoring_case(*table, "main") && text.starts_with('.'))
      table = std::exchange(column, next_name());
    if (!table || !column || text.empty() || !trim(take(text, 1)).empty()) {
      reject_column_overrides(source, fmt::format("expected TABLE.COLUMN TYPE at '{}'", entry));
    }
    const std::string_view spelling = take_type(text);
    const auto type = type_named(spelling);
    if (!type) {
      reject_column_overrides(source,
                              fmt::format("'{}' is not one of BIGINT, DOUBLE, DECIMAL(p,s), VARCHAR, BLOB, BOOLEAN, "
                                          "DATE, TIME, TIMESTAMP and TIMESTAMPTZ",
                                          spelling));
    }
    const auto is_same = [&](const ColumnOverride& other) {
      return equals_ignoring_case(other.table, *table) && equals_ignoring_case(other.column, *column);
    };
    if (std::ranges::any_of(entries, is_same)) {
      reject_column_overrides(source, fmt::format("{}.{} is named twice", spelled_name(*table), spelled_name(*column)));
    }
    entries.push_back({*table, *column, *type});
  }
  return entries;
}

void reject_column_overrides(const std::string& source, const std::string& problem) {
  throw UsageError(fmt::format("sources.{}.column_types: {}", source, printable(problem)));
}

std::string spelled_name(const std::string& name) {
  return !name.empty() && std::ranges::all_of(name, is_plain) ? name : quote_name(name);
}

}  // namespace dalang
