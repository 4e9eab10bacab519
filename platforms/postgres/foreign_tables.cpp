#include "foreign_tables.h"

#include <fmt/format.h>

#include <algorithm>

#include "column_types.h"
#include "exact_sql.h"
#include "table.h"
#include "types.h"

namespace dalang::postgres {
namespace {

using Form = StoredColumn::Form;

/// Both servers hold a whole fetch in memory, and wait for each other once for it.
constexpr int kFetchRows = 10'000;
constexpr int kFetchRowsOfLongValues = 500;

/// postgres_fdw also has rows sorted remotely, and takes that server's order of text for its own. Only a plan that
/// merges two inputs can go wrong by that. Merge joins are switched off, but for these the planner may merge anyway.
bool may_merge(const NodePtr& node) {
  return node->is<SetOperation>() || (node->is<Join>() && node->as<Join>()->kind == JoinKind::Full);
}

/// An expression with a constant that has a collation is never sent.
std::string unsent(const Type& type) {
  const bool is_text = innermost(type).carrier() == TypeId::Text && innermost(type) != TypeId::Uuid;
  return "(({}::text || ('' COLLATE \"C\"))::" + staged_type(type) + (is_text ? " COLLATE \"default\")" : ")");
}

/// Changes a column to how it is read through a foreign table, and gives its type there.
std::string declare(PostgresTable& table, size_t field, bool sends_text) {
  StoredColumn& stored = table.stored[field];
  const Type& type = table.fields[field].type;
  if (stored.form == Form::Converted && !stored.is_value_of_its_text) {
    throw SourceError(printable(
        fmt::format("column {} has a type that it may misread.", column_path(table, table.fields[field].name))));
  }
  const bool is_padded = stored.form == Form::Padded;
  // To every deterministic collation, equal text is equal bytes. The dialect names the collation for all else.
  const bool is_sent = stored.form != Form::Converted && (type != TypeId::Text || (sends_text && stored.key.is_exact));
  stored.has_own_collation = false;
  stored.key.collation.clear();
  if (!is_sent) {
    stored.form = Form::Converted;
    stored.conversion = unsent(type);
    stored.key = {};
  }
  if (is_padded) return "bpchar";
  return type == TypeId::Text ? "text" : staged_type(type);
}

/// Has the scan read a foreign table of its own, and gives the statement that creates that.
std::string redirect(Scan& scan, const std::string& name, const std::string& server, bool sends_text) {
  const auto table = std::make_shared<PostgresTable>(as_postgres(*scan.table));
  std::vector<std::string> columns;
  int fetch_rows = kFetchRows;
  for (const size_t field : std::set(scan.fields.begin(), scan.fields.end())) {
    // Behind the first server's own foreign table, text may compare in any way.
    columns.push_back(table->column_sql(field) + " " + declare(*table, field, sends_text && !table->is_foreign));
    const Type& type = table->fields[field].type;
    if (type.is_nested() || type == TypeId::Blob || type == TypeId::Json) fetch_rows = kFetchRowsOfLongValues;
  }
  table->sql = "pg_temp." + name;
  scan.table = table;
  return fmt::format("CREATE FOREIGN TABLE {} ({}) SERVER {} OPTIONS (schema_name {}, table_name {}, fetch_size '{}')",
                     table->sql, join(columns, ", "), server, quote_text(table->schema), quote_text(table->relation),
                     fetch_rows);
}

}  // namespace

ForeignFragment over_foreign_tables(const Fragment& fragment, const std::string& server) {
  const Nodes nodes = post_order(fragment.root);
  const bool sends_text = std::ranges::none_of(nodes, may_merge);
  ForeignFragment foreign;
  // Unlike transform(), this keeps each node's columns.
  std::map<const Node*, NodePtr> copies;
  for (const auto& node : nodes) {
    if (node->is<Extension>() || node->is<RawSql>()) throw SourceError("a plugin's SQL must run where it was placed.");
    Node copy = *node;
    for (auto& input : copy.inputs) input = copies.at(input.get());
    if (auto* scan = std::get_if<Scan>(&copy.op)) {
      const std::string name = fmt::format("{}_{}", server, foreign.tables.size());
      foreign.tables.push_back(redirect(*scan, name, server, sends_text));
    }
    copies[node.get()] = std::make_shared<const Node>(std::move(copy));
  }
  foreign.fragment.root = copies.at(fragment.root.get());
  return foreign;
}

}  // namespace dalang::postgres
