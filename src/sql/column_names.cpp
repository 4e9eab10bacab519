#include "sql/column_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "dalang/text.h"

namespace dalang {
namespace {

bool can_be_column(const std::vector<Token>& tokens, size_t i) {
  if (tokens[i].kind != Token::Kind::Word && tokens[i].kind != Token::Kind::QuotedName) return false;
  if (i > 0 && tokens[i - 1].is_word("as")) return false;
  return i + 1 == tokens.size() || (!tokens[i + 1].is('.') && !tokens[i + 1].is('('));
}

/// Whether an alias, or a column of another table, has the name too.
bool has_other_meaning(const std::string& name, const SourceTable& table, const std::vector<TableReference>& references,
                       const std::vector<Token>& tokens) {
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i - 1].is_word("as") && equals_ignoring_case(tokens[i].text, name)) return true;
  }
  const auto is_named = [&](const Field& field) { return equals_ignoring_case(field.name, name); };
  return std::ranges::any_of(references, [&](const TableReference& other) {
    return other.table.get() != &table && std::ranges::any_of(other.table->fields, is_named);
  });
}

}  // namespace

std::vector<Field> distinct_fields(const SourceTable& table) {
  if (table.fields.empty()) throw QueryError(printable(table.name) + " has no columns, so it cannot be queried.");
  std::vector<Field> fields = table.fields;
  std::set<std::string> taken;
  std::vector<size_t> repeated;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!taken.insert(to_lower(fields[i].name)).second) repeated.push_back(i);
  }
  for (const size_t i : repeated) {
    for (int n = 1; !taken.insert(to_lower(fields[i].name)).second; ++n) {
      fields[i].name = fmt::format("{}_{}", table.fields[i].name, n);
    }
  }
  return fields;
}

void reach_renamed_columns(const SourceTable& table, const std::vector<TableReference>& references, QueryText& text) {
  const std::vector<Field> fields = distinct_fields(table);
  const std::vector<Token>& tokens = text.tokens();
  for (size_t field = 0; field < fields.size(); ++field) {
    const std::string& name = table.fields[field].name;
    if (name == fields[field].name || std::ranges::find(fields, name, &Field::name) != fields.end()) continue;
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i].text != name || !can_be_column(tokens, i)) continue;
      // Without quotes, PostgreSQL's users would mean the name in lower case.
      const bool is_exact = tokens[i].kind == Token::Kind::QuotedName || name == to_lower(name);
      if (!is_exact || has_other_meaning(name, table, references, tokens)) {
        throw text.error_at(tokens[i].start,
                            printable(fmt::format("{} has columns whose names differ only in case. Write {} for {}.",
                                                  table.name, quote_name(fields[field].name), quote_name(name))));
      }
      text.replace(tokens[i].start, tokens[i].end, quote_name(fields[field].name));
    }
  }
}

}  // namespace dalang
