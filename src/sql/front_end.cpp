// DuckDB parses and binds the query against stand-ins for its tables; we lower the plan that it gives.
#include "sql/front_end.h"

#include <fmt/format.h>

#include <utility>

#include "dalang/text.h"
#include "sql/lower_expression.h"
#include "sql/lower_plan.h"
#include "sql/parameters.h"
#include "sql/resolver.h"

namespace dalang {
namespace {

std::optional<size_t> error_offset(const Json& error) {
  const std::string position(text_of(error, "position"));
  return position.empty() ? std::nullopt : std::optional(std::stoul(position));
}

/// DuckDB's parser counts characters, where all else counts bytes.
size_t byte_offset(const std::string& sql, size_t characters) {
  size_t offset = 0;
  for (; offset < sql.size(); ++offset) {
    if ((sql[offset] & 0xC0) != 0x80 && characters-- == 0) break;
  }
  return offset;
}

/// The query without the semicolons at its end.
std::string one_statement(const std::string& sql) {
  const QueryText text(sql);
  if (!is_utf8(sql) || sql.find('\0') != std::string::npos)
    throw QueryError("the query is not UTF-8 text without zero bytes.");
  auto tokens = text.tokens();
  while (!tokens.empty() && tokens.back().is(';')) tokens.pop_back();
  if (tokens.empty()) throw QueryError("the query is empty.");
  for (const auto& token : tokens) {
    if (token.is(';')) throw text.error_at(token.start, "give one query at a time.");
  }
  return sql.substr(0, tokens.back().end);
}

/// Whether a statement that has no syntax tree is a query all the same, as one with a PIVOT is.
bool is_pivot_query(const std::vector<Token>& tokens) {
  const auto has = [&](std::initializer_list<const char*> words, size_t count) {
    return std::any_of(tokens.begin(), tokens.begin() + static_cast<ptrdiff_t>(count), [&](const Token& token) {
      return std::ranges::any_of(words, [&](const char* word) { return token.is_word(word); });
    });
  };
  const bool starts_as_query = tokens[0].is('(') || has({"select", "from", "with", "pivot", "pivot_wider"}, 1);
  return starts_as_query && has({"pivot", "pivot_wider"}, tokens.size()) &&
         !has({"insert", "update", "delete", "merge"}, tokens.size());
}

/// A table's fields under names that differ in more than case, as DuckDB needs them.
std::vector<Field> distinct_fields(const SourceTable& table) {
  std::vector<Field> fields = table.fields;
  std::set<std::string> seen;
  for (size_t i = 0; i < fields.size(); ++i) {
    for (int n = 1; !seen.insert(to_lower(fields[i].name)).second; ++n) {
      fields[i].name = fmt::format("{}_{}", table.fields[i].name, n);
    }
  }
  return fields;
}

class Binder {
 public:
  Binder(const std::string& sql, const Arguments& parameters, EmbeddedConnection& connection, const QueryScope& scope)
      : text_(one_statement(sql), scope.author),
        parameters_(parameters, text_),
        connection_(connection),
        inputs_(scope.inputs),
        columns_(scope.columns != nullptr ? *scope.columns : own_columns_) {}

  BoundQuery bind(const std::vector<NamedCatalog>& catalogs, EmbeddedDatabase& database) {
    BoundQuery query = bind_to_tables(catalogs, database);
    columns_ = query.plan.columns;
    Relation spliced = inputs_.splice({query.plan.root, query.plan.outputs});
    query.plan = {std::move(spliced.node), std::move(spliced.columns), columns_};
    return query;
  }

 private:
  BoundQuery bind_to_tables(const std::vector<NamedCatalog>& catalogs, EmbeddedDatabase& database) {
    connection_.execute("PRAGMA disable_optimizer");
    const bool has_tree = parse();
    inputs_.resolve(references_, text_);
    BoundQuery query;
    try {
      query.catalogs = resolve_tables(references_, text_, catalogs, inputs_.names());
    } catch (const QueryError&) {
      // A table function may need a parameter as a number.
      if (!parameters_.retry_as_numbers()) throw;
      query.catalogs = resolve_tables(references_, text_, catalogs, inputs_.names());
    }
    assign_aliases(references_, text_);
    add_stand_ins(database);
    if (!has_tree) {
      query.fallback_reason = "it has a PIVOT whose columns depend on the data";
      query.plan = whole_query({});
      return query;
    }

    const Json bound = bound_plan();
    const std::vector<Field> result = result_fields();
    try {
      if (bound.at("error")) throw NotLowered("an operator that DuckDB does not describe");
      query.plan = lower_plan(bound.at("plans").at(0), tables_, result, columns_);
    } catch (const NotLowered& unknown) {
      query.fallback_reason = std::string("it has ") + unknown.what();
      query.plan = whole_query(result);
    }
    return query;
  }

  /// Finds the table references. False if DuckDB has no tree for the query.
  bool parse() {
    const Json tree = serialize(connection_, "json_serialize_sql", text_.original());
    if (!tree.at("error")) {
      refuse_listings(tree);
      references_ = find_references(tree.at("statements").at(0), text_);
      return true;
    }
    if (text_of(tree, "error_type") == "parser") {
      const auto position = error_offset(tree);
      throw text_.error_at(position ? std::optional(byte_offset(text_.original(), *position)) : std::nullopt,
                           std::string(text_of(tree, "error_message")));
    }
    if (!is_pivot_query(text_.tokens())) {
      throw text_.error_at(text_.tokens()[0].start, "only queries can be run, and this statement is not one.");
    }
    references_ = guess_references(text_);
    return false;
  }

  /// DuckDB would list its own, empty catalog, which would read as if the sources had no tables.
  void refuse_listings(const Json& tree) const {
    for_each_object(tree, [&](const Json& node) {
      if (text_of(node, "type") != "SHOW_REF" || !node.at("query").is_null()) return;
      throw text_.error_at(text_.tokens()[0].start,
                           "SHOW cannot list the sources' tables. DESCRIBE shows one table's columns.");
    });
  }

  static std::string alias_clause(const TableReference& reference) {
    return reference.has_alias ? " " : " AS " + quote_name(reference.alias) + " ";
  }

  /// `TABLE t`, `DESCRIBE t` and `ONLY t` take only a name, so they become forms that take a call too.
  void allow_call_at(const TableReference& reference) {
    const Token& before = text_.tokens().at(text_.token_at(reference.start).value() - 1);
    if (before.is_word("table")) text_.replace(before.start, before.end, "FROM");
    if (before.is_word("only")) text_.replace(before.start, before.end, "");
    for (const char* word : {"describe", "desc", "show", "summarize"}) {
      if (before.is_word(word)) text_.replace(before.start, before.end, before.text + " FROM");
    }
  }

  void add_stand_ins(EmbeddedDatabase& database) {
    for (const auto& reference : references_) {
      allow_call_at(reference);
      const auto& handle = stand_ins_.emplace_back(database.add_input({.fields = distinct_fields(*reference.table)}));
      tables_[handle->id()] = reference.table;
      text_.replace(reference.start, reference.end, " " + handle->sql() + alias_clause(reference));
    }
  }

  /// Text from DuckDB, with the stand-ins under the names that the user wrote.
  std::string without_stand_ins(std::string text) const {
    for (size_t i = 0; i < references_.size(); ++i) {
      const TableReference& reference = references_[i];
      const std::string written = text_.original().substr(reference.start, reference.end - reference.start);
      if (!reference.has_alias) text = replace_all(text, stand_ins_[i]->sql() + " AS " + reference.alias, written);
      text = replace_all(text, stand_ins_[i]->sql(), written);
    }
    return text;
  }

  /// The plan, or an error that is not the query's fault.
  Json bound_plan() {
    const auto plan = [&] { return serialize(connection_, "json_serialize_plan", text_.edited()); };
    for (bool bound_before = false;;) {
      Json bound = plan();
      if (!bound.at("error")) {
        const auto binds = [&] { return !plan().at("error"); };
        if (!std::exchange(bound_before, true) && parameters_.retry_as_text(binds)) continue;
        if (parameters_.retry_rounded(bound)) continue;
        return bound;
      }
      if (parameters_.retry_as_numbers()) continue;
      try {
        connection_.describe(text_.edited());
        return bound;
      } catch (const Cancelled&) {
        throw;
      } catch (const FunctionError&) {
        throw;
      } catch (const Error&) {
        const auto position = error_offset(bound);
        throw text_.error_at(position ? std::optional(text_.original_offset(*position)) : std::nullopt,
                             without_stand_ins(std::string(trim(text_of(bound, "error_message")))));
      }
    }
  }

  std::vector<Field> result_fields() {
    std::vector<Field> fields = connection_.describe(text_.edited());
    for (auto& field : fields) field.name = without_stand_ins(std::move(field.name));
    return fields;
  }

  Plan whole_query(const std::vector<Field>& result) {
    Plan plan{.columns = columns_};
    RawSql raw;
    Nodes inputs;
    std::string alias;
    size_t start = 0;
    for (const auto& reference : references_) {
      raw.pieces.push_back(alias + text_.edited(start, reference.start));
      raw.sources.push_back(make_refs(inputs.emplace_back(scan_table(reference.table, plan.columns))->columns));
      auto& names = raw.names.emplace_back();
      for (const auto& field : distinct_fields(*reference.table)) names.push_back(field.name);
      alias = alias_clause(reference);
      start = reference.end;
    }
    raw.pieces.push_back(alias + text_.edited(start));
    for (const auto& field : result) raw.columns.push_back(plan.columns.make(field.name, field.type));
    plan.outputs = raw.columns;
    plan.root = make_node(std::move(raw), std::move(inputs));
    return plan;
  }

  QueryText text_;
  ParameterBinder parameters_;
  EmbeddedConnection& connection_;
  InputTables inputs_;
  ColumnFactory own_columns_;
  ColumnFactory& columns_;
  std::vector<TableReference> references_;
  std::vector<std::unique_ptr<InputHandle>> stand_ins_;  ///< One for each reference.
  std::map<int64_t, TablePtr> tables_;
};

}  // namespace

BoundQuery bind_query(const std::string& sql, const Arguments& parameters, const std::vector<NamedCatalog>& catalogs,
                      EmbeddedDatabase& database, EmbeddedConnection& connection, const QueryScope& scope) {
  return Binder(sql, parameters, connection, scope).bind(catalogs, database);
}

}  // namespace dalang
