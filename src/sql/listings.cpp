#include "sql/listings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "dalang/text.h"
#include "sql/literals.h"
#include "sql/token_reader.h"

namespace dalang {
namespace {

/// A source's table, or a view or other named rows.
struct Listed {
  const NamedCatalog* source = nullptr;
  TableName name;
  const NamedInput* input = nullptr;
};

/// Nothing for a table that cannot be read, which must not keep the others from being listed.
std::optional<std::vector<Field>> fields_of(const Listed& table) {
  try {
    if (table.input != nullptr) return table.input->read().fields();
    const auto found = table.source->catalog->find({table.name}).at(0);
    return found.size() == 1 ? std::optional(found[0]->fields) : std::nullopt;
  } catch (const Cancelled&) {
    throw;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<Listed> tables_of(const NamedCatalog& source) {
  std::vector<Listed> tables;
  for (auto& name : source.catalog->list()) {
    if (is_utf8(name.schema) && is_utf8(name.text)) tables.push_back({&source, std::move(name)});
  }
  return tables;
}

/// A query that gives these rows in order. A column is a name and a type.
std::string query_of(const std::vector<std::pair<std::string, std::string>>& columns,
                     const std::vector<Argument::List>& rows) {
  std::vector<std::string> items;
  for (const auto& [name, type] : columns) {
    items.push_back(fmt::format("CAST({} AS {}) AS {}", rows.empty() ? "NULL" : fmt::format("col{}", items.size()),
                                type, quote_name(name)));
  }
  if (rows.empty()) return fmt::format("SELECT {} LIMIT 0", join(items, ", "));
  std::set<std::string> tuples;
  for (const auto& row : rows) {
    std::vector<std::string> cells;
    for (const auto& cell : row) cells.push_back(literal_sql(cell));
    tuples.insert(join(cells, ", "));
  }
  return fmt::format("SELECT {} FROM (VALUES ({})) ORDER BY ALL", join(items, ", "),
                     join({tuples.begin(), tuples.end()}, "), ("));
}

/// Reserved words mean nothing else where a query may start.
bool starts_query_at(const std::vector<Token>& tokens, size_t i) { return i == 0 || tokens[i - 1].is('('); }

Argument text_or_null(const std::string& text) { return text.empty() ? Argument() : Argument(text); }

class Lister {
 public:
  Lister(const QueryText& text, const std::vector<NamedCatalog>& catalogs, const std::vector<NamedInput>& inputs,
         EmbeddedConnection& connection)
      : text_(text), inputs_(inputs), connection_(connection) {
    for (const auto& catalog : catalogs) {
      if (catalog.attached) sources_.push_back(&catalog);
    }
  }

  /// Reads what follows SHOW or DESCRIBE. Nothing if that is a table or a query.
  std::optional<std::string> read(TokenReader& reader) const {
    const auto ends = [&](size_t ahead) { return reader.peek(ahead) == nullptr || reader.peek(ahead)->is(')'); };
    if (reader.accept({"tables", "from"})) return names(tables_in(reader));
    if (ends(0) || reader.accept({"all", "tables"}) || reader.accept({"all"})) return details(all_tables());
    if (!ends(1)) return std::nullopt;
    const std::string word = to_lower(reader.take().text);
    if (word == "tables") return names(all_tables());
    if (word == "databases") return databases();
    if (word == "schemas") return schemas();
    if (word == "variables") throw text_.error_at(reader.taken().start, "there are no variables to show.");
    return std::nullopt;
  }

 private:
  std::vector<Listed> source_tables() const {
    std::vector<Listed> tables;
    for (const auto* source : sources_) {
      if (source->is_searched()) std::ranges::move(tables_of(*source), std::back_inserter(tables));
    }
    return tables;
  }

  std::vector<Listed> all_tables() const {
    std::vector<Listed> tables = source_tables();
    for (const auto& input : inputs_) tables.push_back({.name = {.text = input.name}, .input = &input});
    return tables;
  }

  /// Those of the `source`, `source.schema` or `schema` that comes next.
  std::vector<Listed> tables_in(TokenReader& reader) const {
    const size_t start = reader.offset();
    const std::vector<std::string> parts = reader.dotted_name();
    const auto source = std::ranges::find_if(
        sources_, [&](const NamedCatalog* catalog) { return equals_ignoring_case(catalog->name, parts.at(0)); });
    const bool names_source = source != sources_.end();
    std::vector<Listed> tables = names_source ? tables_of(**source) : source_tables();
    if (names_source && parts.size() == 1) return tables;

    std::set<std::string> places;
    for (const auto* other : sources_) places.insert(other->name);
    for (const auto& table : tables) {
      if (!table.name.schema.empty()) places.insert(table.source->name + "." + table.name.schema);
    }
    const bool is_exact = std::ranges::any_of(tables, [&](const Listed& t) { return t.name.schema == parts.back(); });
    std::erase_if(tables, [&](const Listed& table) {
      return is_exact ? table.name.schema != parts.back() : !equals_ignoring_case(table.name.schema, parts.back());
    });
    if (!tables.empty() && (names_source || parts.size() == 1)) return tables;
    const std::string name = join(parts, ".");
    throw text_.error_at(start, fmt::format("there is no source \"{}\", and no schema of that name with tables.{}",
                                            printable(name), did_you_mean(name, {places.begin(), places.end()})));
  }

  /// Each as FROM takes it.
  std::string names(const std::vector<Listed>& tables) const {
    std::set<std::string> keywords;
    for (const auto& row :
         connection_.rows("SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'")) {
      keywords.insert(std::get<std::string>(row.at(0)));
    }
    const auto spelled = [&](const std::string& part) {
      const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
      const bool bare = std::ranges::all_of(part, is_plain) && std::isdigit(static_cast<unsigned char>(part[0])) == 0;
      return bare && !keywords.contains(to_lower(part)) ? part : quote_name(part);
    };
    std::vector<Argument::List> rows;
    for (const auto& [source, name, input] : tables) {
      std::vector<std::string> parts;
      if (source != nullptr) parts.push_back(spelled(source->name));
      if (!name.schema.empty()) parts.push_back(spelled(name.schema));
      parts.push_back(spelled(name.text));
      rows.push_back({join(parts, ".")});
    }
    return query_of({{"name", "VARCHAR"}}, rows);
  }

  static std::string details(const std::vector<Listed>& tables) {
    std::vector<Argument::List> rows;
    for (const auto& table : tables) {
      const auto fields = fields_of(table);
      Argument::List names;
      Argument::List types;
      for (const auto& field : fields.value_or(std::vector<Field>())) {
        names.emplace_back(field.name);
        types.emplace_back(field.type.sql());
      }
      rows.push_back({table.source != nullptr ? Argument(table.source->name) : Argument(),
                      text_or_null(table.name.schema), table.name.text, fields ? Argument(names) : Argument(),
                      fields ? Argument(types) : Argument(), table.source == nullptr});
    }
    return query_of({{"database", "VARCHAR"},
                     {"schema", "VARCHAR"},
                     {"name", "VARCHAR"},
                     {"column_names", "VARCHAR[]"},
                     {"column_types", "VARCHAR[]"},
                     {"temporary", "BOOLEAN"}},
                    rows);
  }

  std::string databases() const {
    std::vector<Argument::List> rows;
    for (const auto* source : sources_) rows.push_back({source->name});
    return query_of({{"database_name", "VARCHAR"}}, rows);
  }

  std::string schemas() const {
    std::vector<Argument::List> rows;
    for (const auto& table : source_tables()) {
      if (!table.name.schema.empty()) rows.push_back({table.source->name, table.name.schema});
    }
    return query_of({{"database_name", "VARCHAR"}, {"schema_name", "VARCHAR"}}, rows);
  }

  const QueryText& text_;
  std::vector<const NamedCatalog*> sources_;
  const std::vector<NamedInput>& inputs_;
  EmbeddedConnection& connection_;
};

}  // namespace

bool may_list_tables(const std::vector<Token>& tokens) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].describes() && starts_query_at(tokens, i)) return true;
  }
  return false;
}

void replace_listings(QueryText& text, const std::vector<NamedCatalog>& catalogs, const std::vector<NamedInput>& inputs,
                      EmbeddedConnection& connection) {
  const auto& tokens = text.tokens();
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!starts_query_at(tokens, i) || !(tokens[i].describes() || tokens[i].is_word("summarize"))) continue;
    TokenReader reader(text, i + 1);
    const auto query = Lister(text, catalogs, inputs, connection).read(reader);
    if (!query) continue;
    if (!tokens[i].describes()) throw text.error_at(tokens[i].start, "SUMMARIZE needs a table or a query.");
    text.replace(tokens[i].start, reader.taken().end, *query);
  }
}

}  // namespace dalang
