#include "query.h"

#include <algorithm>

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

std::vector<ResultColumn> result_columns(const NodePtr& root, const Source& source) {
  std::map<ColumnId, std::string> origins;
  for (const auto& node : post_order(root)) {
    const auto* scan = node->as<Scan>();
    for (size_t i = 0; scan != nullptr && i < scan->columns.size(); ++i) {
      origins[scan->columns[i].id] = quote_name(scan->table->fields[scan->fields[i]].name) + " of " + scan->table->name;
    }
  }
  std::vector<ResultColumn> columns;
  for (const auto& column : root->columns) {
    const auto origin = origins.find(column.id);
    columns.push_back(
        {column.type, origin != origins.end() ? origin->second : quote_name(column.name) + " from " + source.name});
  }
  if (columns.empty()) columns.push_back({TypeId::Boolean});
  return columns;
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
  const WrittenQuery written = write_sql(fragment.root, dialect, options, as_stored);
  Query query{written.sql, result_columns(fragment.root, source)};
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
