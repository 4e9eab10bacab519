// DuckDB parses and binds the query against stand-ins for its tables; we lower the plan that it gives.
#include "sql/front_end.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dalang/text.h"
#include "sql/column_names.h"
#include "sql/decimal_averages.h"
#include "sql/file_arguments.h"
#include "sql/listings.h"
#include "sql/lower_expression.h"
#include "sql/lower_plan.h"
#include "sql/own_names.h"
#include "sql/parameters.h"
#include "sql/resolver.h"
#include "sql/script.h"
#include "sql/statement.h"

namespace dalang {
namespace {

/// A stand-in has no constraints, so DuckDB would say that every column may be NULL.
std::string description_start(const SourceTable& table) {
  std::vector<std::string> required;
  for (const auto& field : distinct_fields(table)) {
    if (!field.nullable) required.push_back(quote_text(field.name));
  }
  if (required.empty()) return "FROM (DESCRIBE FROM";
  return fmt::format(R"(SELECT * REPLACE (if(column_name IN ({}), 'NO', 'YES') AS "null") FROM (DESCRIBE FROM)",
                     join(required, ", "));
}

QueryText text_to_bind(const std::string& sql, const QueryScope& scope) {
  QueryText text(one_statement(sql), scope.author, scope.origin);
  std::string spelt = spell_out_decimal_averages(text);
  if (spelt == text.original()) return text;
  // The origin no longer fits.
  return QueryText(std::move(spelt), scope.origin ? QueryText::Author::Program : scope.author);
}

class Binder {
 public:
  Binder(const std::string& sql, const Arguments& parameters, EmbeddedConnection& connection, const QueryScope& scope)
      : text_(text_to_bind(sql, scope)),
        values_(parameters),
        parameters_(parameters, text_),
        connection_(connection),
        scope_(scope),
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
    replace_listings(text_, catalogs, scope_.inputs, connection_);
    inputs_.resolve(references_, text_);
    for (auto& reference : references_) evaluate_file_arguments(reference, text_, values_, connection_);
    BoundQuery query;
    try {
      query.catalogs = resolve_tables(references_, text_, catalogs, inputs_.names());
    } catch (const QueryError&) {
      // A table function may need a parameter as a number.
      if (!parameters_.retry_as_numbers()) throw;
      query.catalogs = resolve_tables(references_, text_, catalogs, inputs_.names());
    }
    for (const auto& reference : references_) {
      if (query.catalogs.contains(reference.table.get())) reach_renamed_columns(*reference.table, references_, text_);
    }
    assign_aliases(references_, text_);
    add_stand_ins(database);
    // DuckDB's optimizer leaves no estimates below a POSITIONAL join: see describe().
    if (has_word("asof") && has_word("positional")) {
      throw QueryError("a query cannot have both an ASOF and a POSITIONAL join. Join on row_number() instead.");
    }
    if (!has_tree && (has_word("pivot") || has_word("pivot_wider"))) {
      query.fallback_reason = "it has a PIVOT whose columns depend on the data";
      query.plan = whole_query({});
      return query;
    }

    Json bound = bound_plan();
    refuse_identity_in_values(bound, references_);
    restore_described_names(bound);
    if (scope_.is_view) refuse_collated_columns();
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
    const auto tree = query_tree(text_, connection_);
    references_ = tree ? find_references(tree->at("statements").at(0), text_) : guess_references(text_);
    return tree.has_value();
  }

  const Token& token_before(const TableReference& reference) const {
    return text_.tokens().at(text_.token_at(reference.start).value() - 1);
  }

  /// What follows the reference's stand-in.
  std::string alias_clause(const TableReference& reference) const {
    const std::string alias = reference.has_alias ? " " : " AS " + quote_name(reference.alias) + " ";
    return token_before(reference).describes() ? alias + ")" : alias;
  }

  /// `TABLE t`, `DESCRIBE t` and `ONLY t` take only a name, so they become forms that take a call too.
  void allow_call_at(const TableReference& reference) {
    const Token& before = token_before(reference);
    if (before.is_word("table")) text_.replace(before.start, before.end, "FROM");
    if (before.is_word("only")) text_.replace(before.start, before.end, "");
    if (before.is_word("summarize")) text_.replace(before.start, before.end, "SUMMARIZE FROM");
    if (before.describes()) text_.replace(before.start, before.end, description_start(*reference.table));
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

  /// DESCRIBE has its rows in the plan, and a column that is named after a subquery names the tables in it.
  void restore_described_names(Json& plan) const {
    if (plan.contains("collection") && !plan["collection"].at("values").empty()) {
      for (Json& name : plan["collection"]["values"][0]) {
        if (!text_of(name, "value").empty()) name["value"] = without_stand_ins(name["value"]);
      }
    }
    for (const char* member : {"plans", "children"}) {
      if (!plan.contains(member)) continue;
      for (Json& child : plan[member]) restore_described_names(child);
    }
  }

  /// Our types have no collation, so the view's readers would compare such a column by its bytes.
  void refuse_collated_columns() const {
    const auto& tokens = text_.tokens();
    const auto collate = std::ranges::find_if(tokens, [](const Token& token) { return token.is_word("collate"); });
    if (collate == tokens.end()) return;
    const Json bound = serialize(connection_, "json_serialize_plan", "FROM (" + text_.edited() + ")");
    if (bound.at("error")) return;
    for_each_object(bound.at("plans").at(0).value("expressions", Json()), [&](const Json& type) {
      if (text_of(type, "collation").empty()) return;
      throw text_.error_at(collate->start, "a view's column cannot have a collation. Write COLLATE where it is read.");
    });
  }

  bool has_word(std::string_view word) const {
    return std::ranges::any_of(text_.tokens(), [&](const Token& token) { return token.is_word(word); });
  }

  /// DuckDB crashes as it plans an ASOF join as a loop, unless its optimizer has left estimates.
  std::vector<Field> describe() {
    if (has_word("asof")) connection_.execute("PRAGMA enable_optimizer");
    return connection_.describe(text_.edited());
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
        describe();
        return bound;
      } catch (const Cancelled&) {
        throw;
      } catch (const FunctionError&) {
        throw;
      } catch (const Error&) {
        const auto position = error_offset(bound);
        const std::string message = without_stand_ins(std::string(trim(text_of(bound, "error_message"))));
        throw text_.error_at(position ? std::optional(text_.original_offset(*position)) : std::nullopt,
                             scope_.origin ? without_own_names(message) : message);
      }
    }
  }

  std::vector<Field> result_fields() {
    std::vector<Field> fields = describe();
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
  const Arguments& values_;
  ParameterBinder parameters_;
  EmbeddedConnection& connection_;
  const QueryScope& scope_;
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
