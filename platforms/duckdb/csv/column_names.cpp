#include "column_names.h"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "cells.h"
#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang::duck {
namespace {

/// As DuckDB's option of that name makes it.
std::string normalized(const std::string& name, EmbeddedConnection& connection) {
  const auto rows = connection.rows(
      R"(SELECT CASE WHEN n = '' OR n[1] BETWEEN '0' AND '9' OR n IN (SELECT keyword_name FROM duckdb_keywords()
                       WHERE keyword_category <> 'unreserved') THEN '_' || n ELSE n END
         FROM (SELECT regexp_replace(trim(regexp_replace(lower(strip_accents($1)), '[^a-z0-9_ ]', '', 'g')),
                                     ' +', '_', 'g') AS n))",
      {name});
  return std::get<std::string>(rows.at(0).at(0));
}

std::vector<std::string> own_names(const CsvLayout& layout, const CsvOptions& options, EmbeddedConnection& connection) {
  const size_t digits = std::to_string(layout.width - 1).size();
  std::vector<std::string> names;
  std::set<std::string> taken;
  for (size_t i = 0; i < layout.width; ++i) {
    // SQL text cannot have a zero byte.
    std::string name = layout.header.empty() ? "" : replace_all(layout.header[i], std::string(1, '\0'), "");
    if (options.normalize_names && !name.empty()) name = normalized(name, connection);
    if (i < options.names.size()) name = options.names[i];
    if (name.empty()) name = fmt::format("column{:0{}}", i, digits);
    const std::string stem = name;
    for (int number = 1; !taken.insert(to_lower(name)).second; ++number) name = fmt::format("{}_{}", stem, number);
    names.push_back(std::move(name));
  }
  return names;
}

}  // namespace

std::vector<std::string> column_names(const CsvLayout& layout, const CsvOptions& options,
                                      EmbeddedConnection& connection, std::vector<std::string>& remarks) {
  const std::string place = shown_place(layout.file.path, layout.first_line);
  const auto refuse_count = [&](const char* option, size_t count) {
    throw SourceError(
        fmt::format("cannot read {}: it has {} columns, but the option {} has {}. If it is split wrongly, set {}.",
                    place, layout.width, option, count, options.advice("delimiter", {"'CHARACTER'"})));
  };
  if (options.names.size() > layout.width) refuse_count("names", options.names.size());
  if (options.types.size() > layout.width && options.types[0].name.empty()) refuse_count("types", options.types.size());
  std::vector<std::string> names = own_names(layout, options, connection);
  if (options.columns.empty()) return names;

  // Columns are matched by name where the header has all the names, and else by position.
  std::vector<std::string> matched(layout.width);
  const DeclaredColumn* absent = nullptr;
  bool has_moved = false;
  for (size_t i = 0; i < options.columns.size(); ++i) {
    const DeclaredColumn& column = options.columns[i];
    const auto found =
        std::ranges::find_if(names, [&](const auto& name) { return equals_ignoring_case(name, column.name); });
    if (found == names.end() || layout.header.empty()) {
      if (absent == nullptr) absent = &column;
      continue;
    }
    matched[found - names.begin()] = column.name;
    has_moved |= std::cmp_not_equal(found - names.begin(), i);
  }
  if (absent == nullptr) {
    if (const auto extra = std::ranges::find(matched, ""); extra != matched.end()) {
      remarks.push_back(fmt::format("{}: the column {} is left out, like any that is not declared.", place,
                                    shown_text(names[extra - matched.begin()])));
    }
    return matched;
  }
  if (layout.header.empty() && layout.width != options.columns.size()) refuse_count("columns", options.columns.size());
  if (has_moved || layout.width != options.columns.size()) {
    throw SourceError(fmt::format("cannot read {}: the header has no column {}, which is declared.{}", place,
                                  shown_text(absent->name), did_you_mean(absent->name, names)));
  }
  if (!layout.header.empty()) {
    remarks.push_back(fmt::format("{}: the header has no column {}, so the declared columns are matched by position.",
                                  place, shown_text(absent->name)));
  }
  for (size_t i = 0; i < layout.width; ++i) matched[i] = options.columns[i].name;
  return matched;
}

}  // namespace dalang::duck
