#include "query.h"

#include <fmt/format.h>

#include <algorithm>

#include "checks.h"
#include "dalang/error.h"
#include "dalang/sqlgen/writer.h"
#include "dalang/text.h"
#include "table.h"

namespace dalang::postgres {
namespace {

using Form = StoredColumn::Form;

Form stored_form(const WrittenQuery& query, size_t column) {
  if (column >= query.stored.size() || !query.stored[column]) return Form::Plain;
  return as_postgres(*query.stored[column]->first).stored[query.stored[column]->second].form;
}

std::vector<ResultColumn> result_columns(const CheckedPlan& plan, const Source& source) {
  std::vector<ResultColumn> columns;
  for (const auto& column : plan.root->columns) {
    columns.push_back({.type = column.type,
                       .label = quote_name(column.name) + " from " + source.name,
                       .origins = plan.origins.at(column.id),
                       .is_stored = plan.unchanged.contains(column.id)});
  }
  if (columns.empty()) columns.push_back({TypeId::Boolean});
  return columns;
}

/// The server's own message names only the table.
void check_privileges(const Scan& scan, const Source& source) {
  const PostgresTable& table = as_postgres(*scan.table);
  if (std::ranges::none_of(table.stored, &StoredColumn::is_granted)) return;
  for (const size_t field : scan.fields) {
    if (table.stored[field].is_granted) continue;
    throw SourceError(
        printable(fmt::format("source {}: permission denied for column {} of {}. Leave it out, grant the privilege, or "
                              "connect as another role.",
                              quote_name(source.name), quote_name(table.fields[field].name), table.name)));
  }
}

}  // namespace

const Scan* only_scan(const Fragment& fragment) {
  const Node* node = fragment.root.get();
  while (node->is<Filter>() || node->is<Project>()) node = node->inputs[0].get();
  return node->as<Scan>();
}

Query write_query(const Fragment& fragment, const PostgresDialect& dialect, const Source& source,
                  const std::function<std::string(const std::string& alias)>& restriction,
                  const std::string& table_prefix) {
  WriteOptions options{
      .input = [&](const Input& input) { return input_sql(fragment, input.slot, source, table_prefix); }};
  if (restriction) options.restrict_scan = [&](const Scan&, const std::string& alias) { return restriction(alias); };

  // In a plain copy the server is the bottleneck, and we remove padding faster than it does.
  const Scan* scan = only_scan(fragment);
  const bool as_stored = scan != nullptr && std::ranges::none_of(scan->fields, [&](size_t field) {
                           return as_postgres(*scan->table).stored[field].form == Form::Converted;
                         });
  for (const auto& node : post_order(fragment.root)) {
    if (node->is<Scan>()) check_privileges(*node->as<Scan>(), source);
  }
  const CheckedPlan plan = with_checks(fragment.root);
  const WrittenQuery written = write_sql(plan.root, dialect, options, as_stored);
  Query query{written.sql, result_columns(plan, source)};
  for (size_t i = 0; i < query.columns.size(); ++i) {
    query.columns[i].padded = as_stored && stored_form(written, i) == Form::Padded;
  }
  return query;
}

void run_query(const Query& query, const std::vector<Parameter>& parameters, Connection& connection,
               const Source& source, StageIo& io) {
  Decoder decoder(query.columns, source, io.output);
  const Patience patience{io.stop};
  if (parameters.empty()) {
    decoder.copy(connection, kReadOnly, query.sql, patience);
  } else {
    // COPY takes no parameters.
    connection.run(kReadOnly, patience);
    connection.query(query.sql, parameters, patience, [&](const Result& rows) { decoder.add_rows(rows); });
  }
  decoder.flush();
}

}  // namespace dalang::postgres
