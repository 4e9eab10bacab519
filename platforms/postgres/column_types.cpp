#include "column_types.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::postgres {
namespace {

std::string quoted_if_needed(std::string_view name) {
  const bool is_plain = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
  return is_plain ? std::string(name) : quote_name(name);
}

std::string_view take(std::string_view& rest, size_t size) {
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(taken.size());
  return taken;
}

/// Empty if the quotes do not close.
std::string take_quoted(std::string_view& rest) {
  std::string name;
  while (rest.starts_with('"')) {
    const size_t end = rest.find('"', 1);
    if (end == std::string_view::npos) return "";
    name += take(rest, end + 1).substr(1, end - 1);
    if (rest.starts_with('"')) name += '"';
  }
  return name;
}

std::optional<Type> type_named(std::string_view spelling) {
  const std::string name = to_lower(spelling);
  if (name == "varchar" || name == "text") return TypeId::Text;
  if (name == "double") return TypeId::Double;
  const auto words = split(replace_all(replace_all(name, "(", ","), ")", ","), ',');
  if (words.size() != 3 || (words[0] != "decimal" && words[0] != "numeric") || !name.ends_with(')')) return {};
  const auto number = [](const std::string& word) {
    int value = -1;
    return std::from_chars(word.data(), word.data() + word.size(), value).ptr == word.data() + word.size() ? value : -1;
  };
  const int width = number(words[1]);
  const int scale = number(words[2]);
  if (width < 1 || width > Type::kMaxDecimalWidth || scale < 0 || scale > width) return {};
  return Type::decimal(width, scale);
}

}  // namespace

std::string column_path(const PostgresTable& table, std::string_view column) {
  return join({quoted_if_needed(table.schema), quoted_if_needed(table.relation), quoted_if_needed(column)}, ".");
}

ColumnTypes::ColumnTypes(const Source& source) : source_(source) {
  for (std::string_view rest = trim(source.column_types); !rest.empty(); take(rest, 1), rest = trim(rest)) {
    entries_.push_back(take_entry(rest));
  }
}

ColumnTypes::Entry ColumnTypes::take_entry(std::string_view& rest) const {
  const std::string_view start = rest;
  Entry entry;
  std::string_view separator = ".";
  for (; separator == "."; separator = take(rest, 1)) {
    const bool is_quoted = rest.starts_with('"');
    entry.path.push_back(
        {is_quoted ? take_quoted(rest) : std::string(take(rest, rest.find_first_of(".,\" \t\n"))), is_quoted});
  }
  const bool has_blank_name = std::ranges::any_of(entry.path, [](const Name& name) { return name.text.empty(); });
  if (has_blank_name || entry.path.size() < 2 || entry.path.size() > 3 || !trim(separator).empty()) {
    reject(fmt::format("expected [SCHEMA.]TABLE.COLUMN TYPE at '{}'", start));
  }
  const size_t comma = rest.find(',');
  const std::string_view spelling = trim(take(rest, rest.find('(') < comma ? rest.find(',', rest.find(')')) : comma));
  const auto type = type_named(spelling);
  if (!type) reject(fmt::format("'{}' is not one of VARCHAR, DOUBLE and DECIMAL(p,s)", spelling));
  entry.type = *type;
  return entry;
}

bool ColumnTypes::Name::matches(std::string_view name) const {
  return is_quoted ? text == name : equals_ignoring_case(text, name);
}

bool ColumnTypes::Entry::is_for(const PostgresTable& table) const {
  return path[path.size() - 2].matches(table.relation) && (path.size() == 2 || path[0].matches(table.schema));
}

std::optional<Type> ColumnTypes::find(const PostgresTable& table, std::string_view column) const {
  std::optional<Type> type;
  for (const Entry& entry : entries_) {
    if (!entry.is_for(table) || !entry.path.back().matches(column)) continue;
    if (type && *type != entry.type) reject(column_path(table, column) + " is given two types");
    type = entry.type;
  }
  return type;
}

void ColumnTypes::check_columns(const std::vector<const PostgresTable*>& tables) const {
  for (const Entry& entry : entries_) {
    const Name& column = entry.path.back();
    const PostgresTable* named = nullptr;
    std::vector<std::string> names;
    for (const PostgresTable* table : tables) {
      if (!entry.is_for(*table)) continue;
      named = table;
      for (const Field& field : table->fields) names.push_back(field.name);
    }
    if (named == nullptr || std::ranges::any_of(names, [&](const auto& name) { return column.matches(name); }))
      continue;
    reject(
        fmt::format("{} has no column {}.{}", named->name, quote_name(column.text), did_you_mean(column.text, names)));
  }
}

void ColumnTypes::reject(const std::string& problem) const {
  throw UsageError(fmt::format("{}: {}", source_.key("column_types"), printable(problem)));
}

}  // namespace dalang::postgres
