#include "reader_option.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "csv/dates.h"
#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

constexpr const char* kNamesAndTypes = "a name and a type for each column";

/// Splits at the commas that are in no brackets or quotes.
std::vector<std::string> top_level_items(std::string_view text) {
  std::vector<std::string> items(1);
  int depth = 0;
  char quote = '\0';
  for (const char c : text) {
    if (quote == '\0' ? c == '"' || c == '\'' : c == quote) quote = quote == '\0' ? c : '\0';
    if (quote == '\0') depth += c == '(' ? 1 : c == ')' ? -1 : 0;
    if (c == ',' && depth == 0 && quote == '\0') {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  return items;
}

DeclaredColumn declared_column(std::string_view item, const ReaderOption& given) {
  item = trim(item);
  const bool is_quoted = item.starts_with('"');
  size_t end = is_quoted ? item.find('"', 1) : item.find_first_of(" \t\n");
  while (is_quoted && end != std::string_view::npos && item.substr(end).starts_with("\"\"")) {
    end = item.find('"', end + 2);
  }
  if (end >= item.size() || trim(item.substr(end + 1)).empty()) {
    given.refuse("a list of NAME TYPE, such as id BIGINT, \"unit price\" DECIMAL(10,2)");
  }
  return {is_quoted ? replace_all(item.substr(1, end - 1), "\"\"", "\"") : std::string(item.substr(0, end)),
          std::string(trim(item.substr(end + 1)))};
}

}  // namespace

void ReaderOption::refuse(std::string_view wanted) const {
  throw QueryError(fmt::format("{} must be {}", label, wanted));
}

std::string ReaderOption::text() const {
  if (const auto* text = std::get_if<std::string>(&value.value())) return *text;
  if (const auto* number = std::get_if<int64_t>(&value.value())) return std::to_string(*number);
  if (const auto* flag = std::get_if<bool>(&value.value())) return *flag ? "true" : "false";
  refuse("a single value");
}

bool ReaderOption::either(std::string_view first, std::string_view second) const {
  const std::string word = to_lower(text());
  if (word != first && word != second) refuse(fmt::format("'{}' or '{}'", first, second));
  return word == first;
}

bool ReaderOption::flag() const {
  const std::string word = to_lower(text());
  if (word != "true" && word != "1" && word != "false" && word != "0") refuse("true or false");
  return word == "true" || word == "1";
}

int64_t ReaderOption::count(int64_t least) const {
  const std::string digits = text();
  int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size() || number < least) {
    refuse(fmt::format("a whole number, {} or more", least));
  }
  return number;
}

char ReaderOption::character() const {
  const std::string given = text() == "\\t" ? "\t" : text();
  if (given.size() > 1 || given.find_first_of(std::string_view("\r\n\0", 3)) == 0) {
    refuse("one ASCII character, and no line end");
  }
  return given.empty() ? '\0' : given[0];
}

std::vector<std::string> ReaderOption::texts() const {
  const auto* list = std::get_if<Argument::List>(&value.value());
  if (list == nullptr) return {text()};
  std::vector<std::string> texts;
  for (const Argument& item : *list) texts.push_back(ReaderOption{item, "each item of " + label}.text());
  return texts;
}

std::vector<std::string> ReaderOption::names() const {
  return std::holds_alternative<std::string>(value.value()) ? split(text(), ',') : texts();
}

std::string ReaderOption::date_format() const {
  std::string format = text();
  if (to_lower(format) == "iso") return "";
  if (const auto unknown = unknown_date_specifier(format)) refuse("a format without " + printable(*unknown));
  return format;
}

std::vector<DeclaredColumn> ReaderOption::types() const {
  std::vector<DeclaredColumn> columns;
  if (const auto* list = std::get_if<Argument::List>(&value.value())) {
    for (const Argument& item : *list) {
      const std::vector<std::string> parts = ReaderOption{item, label}.texts();
      if (parts.empty() || parts.size() > 2) refuse(kNamesAndTypes);
      columns.push_back({parts.size() == 2 ? parts[0] : "", parts.back()});
    }
  } else {
    for (const auto& item : top_level_items(text())) columns.push_back(declared_column(item, *this));
  }
  for (auto column = columns.begin(); column != columns.end(); ++column) {
    if (column->name.empty() != columns[0].name.empty()) refuse(kNamesAndTypes);
    const auto is_twin = [&](const DeclaredColumn& other) { return equals_ignoring_case(other.name, column->name); };
    if (!column->name.empty() && std::any_of(columns.begin(), column, is_twin)) {
      throw QueryError(fmt::format("{} has the column {} twice", label, printable(quote_name(column->name))));
    }
  }
  return columns;
}

std::vector<DeclaredColumn> ReaderOption::columns() const {
  std::vector<DeclaredColumn> columns = types();
  if (columns.empty() || columns[0].name.empty()) refuse(kNamesAndTypes);
  return columns;
}

void settle_number_marks(std::optional<char>& decimal_separator, const std::optional<std::string>& thousands) {
  if (!decimal_separator && thousands == ".") decimal_separator = ',';
  if (!decimal_separator && thousands == ",") decimal_separator = '.';
  if (decimal_separator && thousands == std::string(1, *decimal_separator)) {
    throw QueryError("thousands and decimal_separator must differ");
  }
}

}  // namespace dalang::duck
