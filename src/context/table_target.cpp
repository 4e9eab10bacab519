#include "context/table_target.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "sql/lexer.h"

namespace dalang {
namespace {

/// The two or three parts of a dotted name, or none if it is anything else.
std::vector<std::string> name_parts(const std::string& name) {
  if (!is_utf8(name) || name.find('\0') != std::string::npos) return {};
  const std::vector<Token> tokens = tokenize(name);
  if (tokens.size() != 3 && tokens.size() != 5) return {};
  std::vector<std::string> parts;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool is_name = tokens[i].kind == Token::Kind::Word || tokens[i].kind == Token::Kind::QuotedName;
    if (i % 2 == 0 ? !is_name || tokens[i].text.empty() : !tokens[i].is('.')) return {};
    if (is_name) parts.push_back(tokens[i].text);
  }
  return parts;
}

}  // namespace

std::string written_source(const TableTarget& target) { return name_parts(target.name).at(0); }

std::unique_ptr<TableWriter> open_table_writer(const TableTarget& target, const std::vector<Field>& fields,
                                               const std::vector<NamedCatalog>& catalogs) {
  const auto fail = [&](const std::string& reason) {
    return QueryError(fmt::format("cannot write to {}: {}", printable(target.name), reason));
  };
  // A bare name is not taken: attaching one more source would change where it writes.
  const std::vector<std::string> parts = name_parts(target.name);
  if (parts.empty()) throw fail("name the table as source.table or source.schema.table.");

  std::vector<std::string> sources;
  for (const auto& source : catalogs) {
    if (!source.attached) continue;
    sources.push_back(source.name);
    if (!equals_ignoring_case(source.name, parts[0])) continue;
    const TableName name{.schema = parts.size() == 3 ? parts[1] : "", .text = parts.back()};
    if (auto writer = source.catalog->writer(name, fields, target.mode)) return writer;
    throw fail(fmt::format("the source {} has no tables that take writes. Write a file instead.", source.name));
  }
  throw fail(fmt::format("no source is attached as \"{}\".{}", printable(parts[0]), did_you_mean(parts[0], sources)));
}

}  // namespace dalang
