#include "write_run.h"

#include <fmt/format.h>

#include <algorithm>

#include "copy_rows.h"
#include "dalang/text.h"
#include "planner_advice.h"
#include "types.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

constexpr auto kStagingTable = "pg_temp.dalang_staged";

/// Gives a write's rows in its columns' types, and throws for a value that the server would change.
class KeptRows final : public BatchReader {
 public:
  KeptRows(const WritePlan& plan, BatchReader& rows) : plan_(plan), rows_(rows) {}

  std::optional<Batch> next() override {
    const auto given = rows_.next();
    if (!given) return std::nullopt;
    Batch batch = plan_.write.convert(*given);
    for (size_t i = 0; i < plan_.columns.size(); ++i) {
      const ColumnView view(batch.column(i));
      const Type& type = plan_.write.columns[i].target.type;
      if (!plan_.columns[i].surely_keeps(view, batch.rows(), type)) check(i, view, 0, batch.rows(), type);
    }
    return batch;
  }

 private:
  void check(size_t column, const ColumnView& view, int64_t first, int64_t end, const Type& type) const {
    for (int64_t row = first; row < end; ++row) {
      if (view.is_null(row)) continue;
      if (type.id() == TypeId::List) {
        check(column, view.child(), view.get<int32_t>(row), view.get<int32_t>(row + 1), type.children()[0]);
      } else if (const Value value = view.value(row, type); !plan_.columns[column].keeps(value, type)) {
        plan_.write.reject(column, value, type, plan_.columns[column].declaration);
      }
    }
  }

  const WritePlan& plan_;
  BatchReader& rows_;
};

std::vector<CopiedColumn> copied_columns(const WritePlan& plan) {
  std::vector<CopiedColumn> columns;
  for (const auto& [target, field, position, action, length] : plan.write.columns) {
    const WrittenColumn& column = plan.columns[columns.size()];
    columns.push_back({target.type, position ? column.least_scale(plan.write.fields[field].type, target.type) : 0});
  }
  return columns;
}

/// The columns of a staging table, which take any value of their types as it is.
std::vector<WrittenColumn> staging_columns(const CheckedWrite& write) {
  std::vector<WrittenColumn> columns;
  for (const Type& type : write.staged_types()) {
    const uint32_t scalar = wire_type(innermost(type))->oid;
    columns.push_back({.declaration = staged_type(type), .scalar = scalar, .element = type.is_nested() ? scalar : 0});
  }
  return columns;
}

/// The staged columns that the steps join or filter on.
std::string searched_columns(const CheckedWrite& write) {
  std::vector<std::string> names;
  const auto* upsert = std::get_if<UpsertRows>(&write.what);
  for (size_t i = 0; i < write.columns.size(); ++i) {
    const StagedColumn& column = write.columns[i];
    const bool is_key = upsert != nullptr && std::ranges::count(upsert->keys, column.target.name) > 0;
    if (is_key || !column.position) names.push_back(StagingSql::column_name(i));
  }
  return join(names, ", ");
}

int64_t count_in(const std::optional<std::string>& text) { return std::stoll(text.value()); }

}  // namespace

WriteRun::Row WriteRun::execute(const std::string& sql, const std::vector<Parameter>& parameters) {
  Row row;
  connection_.query(sql, parameters, patience_, [&](const Result& rows) {
    if (rows.rows() == 0 || !row.empty()) return;
    for (int column = 0; column < rows.columns(); ++column) {
      row.push_back(rows.is_null(0, column) ? std::nullopt : std::optional<std::string>(rows.bytes(0, column)));
    }
  });
  return row;
}

PostgresStaging WriteRun::staging(const std::string& staged, const std::string& arrival) const {
  return {plan_, staged, arrival, source_, server_};
}

void WriteRun::drop_table() { execute("DROP TABLE " + plan_.table); }

void WriteRun::prepare_table(bool refills_at_once) {
  if (plan_.empties && !refills_at_once) {
    // TRUNCATE would lock readers out, and one with an older snapshot would then see no rows at all.
    execute("DELETE FROM " + plan_.table);
    counts_.deleted += connection_.changed_rows();
  }
  if (!plan_.definition.empty()) connection_.defer(plan_.definition);
}

WriteRun::Steps WriteRun::steps(const PostgresStaging& sql, bool refills_at_once) const {
  Steps steps = sql.own_steps();
  if (refills_at_once) steps.insert(steps.begin(), {"DELETE FROM " + plan_.table, &WriteCounts::deleted});
  return steps;
}

void WriteRun::copy(const std::string& into, const std::vector<WrittenColumn>& formats, BatchReader& rows) {
  std::vector<CopiedColumn> columns = copied_columns(plan_);
  bool is_binary = true;
  for (size_t i = 0; i < columns.size(); ++i) {
    is_binary = is_binary && formats[i].takes_binary(columns[i].type);
    columns[i].element = formats[i].element;
    columns[i].is_jsonb = formats[i].scalar == type_oid::kJsonb;
  }
  connection_.begin_copy_in(fmt::format("COPY {} FROM STDIN (FORMAT {})", into, is_binary ? "binary" : "csv"),
                            patience_);
  (is_binary ? send_binary_rows : send_csv_rows)(columns, rows, connection_, patience_);
}

void WriteRun::write(BatchReader& rows) {
  KeptRows kept(plan_, rows);
  if (plan_.can_copy_directly()) {
    prepare_table(false);
    copy(fmt::format("{} ({})", plan_.table, plan_.write.column_list()), plan_.columns, kept);
    counts_.inserted += connection_.changed_rows();
    return;
  }
  const std::vector<WrittenColumn> columns = staging_columns(plan_.write);
  std::vector<std::string> parts;
  if (server_.allows_temp_tables) {
    for (const auto& column : columns)
      parts.push_back(StagingSql::column_name(parts.size()) + " " + column.declaration);
    connection_.defer(fmt::format("CREATE TEMP TABLE {} ({})", kStagingTable, join(parts, ", ")));
    copy(kStagingTable, columns, kept);
    return apply_staging_table();
  }
  auto arrays = text_arrays(copied_columns(plan_), kept, 2 * kArrayBytes);
  if (!arrays) {
    throw SourceError(
        printable(fmt::format("cannot write {}: over {} MB of rows need a temporary table. Set {} to true, and give "
                              "the role the TEMP privilege.",
                              plan_.write.table, 2 * kArrayBytes >> 20, source_.key("temp_tables"))));
  }
  for (const auto& column : columns) {
    parts.push_back(fmt::format("unnest(${}::varchar[])::{} AS {}", parts.size() + 1, column.declaration,
                                StagingSql::column_name(parts.size())));
  }
  apply_query({.sql = "SELECT " + join(parts, ", "), .parameters = *std::move(arrays)}, plan_.refills_at_once());
}

void WriteRun::write(const Query& rows, bool reads_table) {
  const bool has_constraints =
      std::ranges::any_of(plan_.write.columns, [](const auto& column) { return !column.target.nullable; });
  if (!plan_.write.existing && !has_constraints) return create_as(rows);
  const bool needs_old_rows = plan_.empties && reads_table;
  if (plan_.write.only_adds() && !needs_old_rows && !plan_.refills_at_once()) {
    prepare_table(false);
    execute(staging("(" + rows.sql + ")", "").own_steps().at(0).sql, rows.parameters);
    counts_.inserted += connection_.changed_rows();
  } else if (server_.allows_temp_tables) {
    execute(fmt::format("CREATE TEMP TABLE {} AS {}", kStagingTable, rows.sql), rows.parameters);
    PlannerAdvice::withdraw(connection_);
    apply_staging_table();
  } else {
    apply_query(rows, needs_old_rows || plan_.refills_at_once());
  }
}

// Unlike INSERT, this may use the server's parallel workers.
void WriteRun::create_as(const Query& rows) {
  std::vector<std::string> values;
  for (size_t i = 0; i < plan_.columns.size(); ++i) {
    const std::string value = ExactSql(plan_, i, source_, server_).stored("s." + StagingSql::column_name(i));
    values.push_back(fmt::format("{}::{}", value, plan_.columns[i].declaration));
  }
  execute(fmt::format("CREATE TABLE {} ({}) AS SELECT {} FROM ({}) AS s", plan_.table, plan_.write.column_list(),
                      join(values, ", "), rows.sql),
          rows.parameters);
  counts_.inserted += connection_.changed_rows();
}

void WriteRun::apply_staging_table() {
  const PostgresStaging sql = staging(kStagingTable, "ctid");
  if (const std::string searched = searched_columns(plan_.write); !searched.empty()) {
    for (auto& statement : analyze_sql(fmt::format("{} ({})", kStagingTable, searched))) {
      connection_.defer(std::move(statement));
    }
  }
  if (const auto query = sql.repeat_query()) {
    if (const Row repeat = execute(*query); !repeat.empty()) plan_.write.reject_repeat(repeat);
  }
  prepare_table(plan_.refills_at_once());
  const Steps all = steps(sql, plan_.refills_at_once());
  if (const auto merge = sql.merge_query()) {
    const Row merged = execute(*merge);
    counts_.inserted += count_in(merged.at(0));
    counts_.updated += count_in(merged.at(1));
  } else if (all.size() > 1 && !plan_.facts.has_rules) {
    // Between two statements, a trigger or a foreign key could move a row that the second is to find.
    run_together({}, all, "", {});
  } else {
    for (const auto& [statement, count] : all) {
      execute(statement);
      counts_.*count += connection_.changed_rows();
    }
  }
  connection_.defer(fmt::format("DROP TABLE {}", kStagingTable));
}

void WriteRun::apply_query(const Query& rows, bool refills_at_once) {
  prepare_table(refills_at_once);
  std::vector<std::string> before{
      fmt::format("given AS MATERIALIZED (SELECT *, row_number() OVER () AS arrival FROM ({}) AS s)", rows.sql)};
  const auto query = staging("given", "arrival").repeat_query();
  if (!query) {
    run_together(before, steps(staging("given", "arrival"), refills_at_once), "", rows.parameters);
    return;
  }
  // All steps run, whatever the statement selects. With a repeat they get no rows, and so cannot fail first.
  before.push_back(fmt::format("repeated AS MATERIALIZED ({})", *query));
  before.emplace_back("unrepeated AS (SELECT * FROM given WHERE NOT EXISTS (TABLE repeated))");
  const Row repeat = run_together(
      before, steps(staging("unrepeated", "arrival"), refills_at_once),
      ", r.* FROM (SELECT) AS one LEFT JOIN (SELECT 'found'::text, * FROM repeated) AS r ON true", rows.parameters);
  if (repeat.at(0)) plan_.write.reject_repeat({repeat.begin() + 1, repeat.end()});
}

WriteRun::Row WriteRun::run_together(std::vector<std::string> before, const Steps& steps, const std::string& more,
                                     const std::vector<Parameter>& parameters) {
  // Each step runs when its count is needed, and so in this order.
  std::vector<std::string> counts;
  for (const auto& step : steps) {
    before.push_back(fmt::format("step_{} AS ({} RETURNING 1)", counts.size(), step.sql));
    counts.push_back(fmt::format("(SELECT count(*) FROM step_{})::text", counts.size()));
  }
  if (counts.empty()) counts.emplace_back("NULL::text");
  const Row row = execute(fmt::format("WITH {} SELECT {}{}", join(before, ", "), join(counts, ", "), more), parameters);
  for (size_t i = 0; i < steps.size(); ++i) counts_.*steps[i].count += count_in(row.at(i));
  return {row.begin() + std::ssize(counts), row.end()};
}

}  // namespace dalang::postgres
