#include "query.h"

#include <fmt/format.h>

#include <algorithm>

#include "checks.h"
#include "dalang/error.h"
#include "dalang/sqlgen/writer.h"
#include "dalang/text.h"
#include "input_joins.h"
#include "planner_advice.h"
#include "table.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

using Form = StoredColumn::Form;

/// So few keys leave the server every way to use an index, such as for its order.
constexpr int64_t kFewKeys = 32;
/// Workers take an input in this many parts, unless they would have fewer rows each than this.
constexpr size_t kPartsForWorkers = 16;
constexpr size_t kLeastPartRows = 8;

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

/// Writes what reads array parameters, and numbers them as it goes.
class ArrayWriter {
 public:
  explicit ArrayWriter(const HeldInputs* inputs) : inputs_(inputs) {}

  /// The server runs a UNION ALL in parallel, and with it the joins that it leads.
  std::string relation(size_t slot, const FragmentInput& input, bool in_parts) {
    const HeldRows* rows = inputs_ != nullptr ? &inputs_->at(slot) : nullptr;
    if (rows == nullptr || !in_parts || rows->size() < 2 * kLeastPartRows) return "(" + select(input, rows) + ")";
    std::vector<std::string> selects;
    for (const HeldRows& part : rows->cut(std::min(kPartsForWorkers, rows->size() / kLeastPartRows))) {
      selects.push_back(select(input, &part));
    }
    return "(" + join(selects, " UNION ALL ") + ")";
  }

  /// The array has the column's very type, or the server would not hash it.
  std::string condition(const KeyFilter& filter, const std::string& alias) {
    const StoredColumn& stored = filter.table->stored[filter.field];
    const Field& field = filter.table->fields[filter.field];
    HeldRows::Keys keys{.count = kFewKeys};
    if (inputs_ != nullptr) keys = inputs_->at(filter.slot).keys(field.type, stored.form == Form::Padded);
    if (keys.count == 0) return "FALSE";
    const std::string type = field.type == TypeId::Text ? stored.key.type : wire_name(field.type).value();
    const auto among = [&](const std::string& array) {
      return fmt::format("({}.{} = ANY ({}::{}[]))", alias, quote_name(field.name), array, type);
    };
    const std::string test = among(add(std::move(keys.array)));
    // Only a bitmap serves an OR. That visits each page once and in order, and the server does not take it for free
    // within a nested loop, where it would sort the keys again for each row.
    const bool by_bitmap = filter.wants_bitmap && keys.count > kFewKeys;
    return by_bitmap ? fmt::format("({} OR {})", test, among("'{}'")) : test;
  }

  std::vector<Parameter> take() { return std::move(parameters_); }

 private:
  std::string add(Parameter parameter) {
    parameters_.push_back(std::move(parameter));
    return "$" + std::to_string(parameters_.size());
  }

  /// Side by side in a select list they stream, whereas the server stores the rows of a function after FROM.
  std::string select(const FragmentInput& input, const HeldRows* rows) {
    std::vector<std::string> columns;
    for (const auto& type : types_of(channel_fields(input.columns))) {
      const std::string array = add(rows != nullptr ? rows->array(columns.size()) : Parameter());
      columns.push_back(fmt::format("unnest({}::{}[]) AS c{}", array, wire_type(type)->name, columns.size()));
    }
    return "SELECT " + join(columns, ", ");
  }

  const HeldInputs* inputs_;
  std::vector<Parameter> parameters_;
};

/// In a plain copy the server is the bottleneck, and we remove padding faster than it does.
bool is_copied_as_stored(const Node* node) {
  while (node->is<Filter>() || node->is<Project>()) node = node->inputs[0].get();
  const auto* scan = node->as<Scan>();
  return scan != nullptr && std::ranges::none_of(scan->fields, [&](size_t field) {
           return as_postgres(*scan->table).stored[field].form == Form::Converted;
         });
}

}  // namespace

std::vector<TablePtr> scanned_tables(const std::vector<const Fragment*>& fragments) {
  std::vector<TablePtr> tables;
  for (const Fragment* fragment : fragments) {
    for (const auto& node : post_order(fragment->root)) {
      if (const auto* scan = node->as<Scan>()) tables.push_back(scan->table);
    }
  }
  return tables;
}

Query write_query(const Fragment& fragment, const PostgresDialect& dialect, const QueryOptions& options) {
  const Source& source = dialect.source();
  for (const auto& node : post_order(fragment.root)) {
    if (node->is<Scan>()) check_privileges(*node->as<Scan>(), source);
  }
  const FilteredFragment filtered = with_key_filters(fragment, options.inputs, dialect);
  ArrayWriter arrays(options.inputs);
  const auto input_sql = [&](const Input& read) {
    const FragmentInput& input = fragment.inputs[read.slot];
    if (input.channel != arrays_channel(source)) return options.table_prefix + std::to_string(read.slot);
    return arrays.relation(read.slot, input, options.for_workers && filtered.looked_up.contains(read.slot));
  };
  const auto restriction_sql = [&](const Scan& scan, const std::string& alias) {
    std::vector<std::string> conditions;
    if (options.restriction) conditions.push_back(options.restriction(alias));
    for (const KeyFilter& filter : filtered.filters) {
      if (ids_of(scan.columns).contains(filter.column)) conditions.push_back(arrays.condition(filter, alias));
    }
    return join(conditions, " AND ");
  };

  const bool as_stored = !options.for_write && !options.is_subquery && is_copied_as_stored(filtered.root.get());
  const CheckedPlan plan = with_checks(filtered.root, options.for_write);
  const WrittenQuery written = write_sql(plan.root, dialect, {input_sql, restriction_sql}, as_stored);
  Query query{written.sql, result_columns(plan, source), arrays.take()};
  for (size_t i = 0; i < query.columns.size(); ++i) {
    query.columns[i].padded = as_stored && stored_form(written, i) == Form::Padded;
  }
  return query;
}

void fetch(const Query& query, Connection& connection, Decoder& decoder, const Patience& patience) {
  // COPY takes no parameters.
  if (query.parameters.empty()) return decoder.copy(connection, query.sql, patience);
  connection.query(query.sql, query.parameters, patience, [&](const Result& rows) { decoder.add_rows(rows); });
}

void run_query(const Fragment& fragment, const PostgresDialect& dialect, QueryOptions options, Connection& connection,
               StageIo& io) {
  const Patience patience{io.stop};
  const PlannerAdvice advice(fragment, options.inputs, dialect);
  options.for_workers = advice.wants_workers();
  const Query query = write_query(fragment, dialect, options);
  connection.defer(kReadOnly);
  advice.give(query, connection, patience);
  Decoder decoder(query.columns, dialect.source(), io.output);
  fetch(query, connection, decoder, patience);
  decoder.flush();
}

}  // namespace dalang::postgres
