#include "writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "planner_advice.h"
#include "types.h"
#include "wire.h"
#include "write_run.h"

namespace dalang::postgres {

void PostgresWriter::lock_table() {
  targets_.lock({});
  if (const PostgresTable* table = plan_.existing()) targets_.check_unaltered(*table);
}

void PostgresWriter::write(BatchReader& rows) {
  lock_table();
  const Lease lease = pool_.for_write();
  WriteRun run(plan_, source_, pool_.server(), *lease, {source_.stop});
  if (std::holds_alternative<DropTable>(plan_.write.what)) {
    run.drop_table();
  } else {
    run.write(rows);
  }
  pool_.keep_writes(*lease, {source_.stop});
  counts_ = run.counts();
}

std::optional<std::string> PostgresWriter::staged_values() const {
  const CheckedWrite& write = plan_.write;
  const auto given = [](size_t field) { return "q." + StagingSql::column_name(field); };
  std::vector<std::string> values;
  for (const auto& [target, field, position, action, length] : write.columns) {
    std::optional<std::string> value = fmt::format("{}::{}", given(field), staged_type(target.type));
    if (position) value = ExactSql(plan_, values.size(), source_, pool_.server()).converted(given(field));
    if (!value) return std::nullopt;
    if (action) {
      const std::string picked = given(std::get<ChangeRows>(write.what).identity_fields);
      value = fmt::format("(CASE WHEN {} = {} THEN {} END)", picked, *action, *value);
    }
    // A collation from the query would pass to a new table, or clash with a column's own.
    if (wire_type(innermost(target.type))->oid == type_oid::kVarchar) *value += " COLLATE \"default\"";
    values.push_back(fmt::format("{} AS {}", *value, StagingSql::column_name(values.size())));
  }
  return join(values, ", ");
}

bool PostgresWriter::reads_table(const Fragment& fragment) const {
  const PostgresTable* table = plan_.existing();
  return table != nullptr && may_read(scanned_tables({&fragment}), table->oid, table->is_heap);
}

bool PostgresWriter::takes(const Fragment& fragment) {
  if (fragment.repeated || types_of(channel_fields(fragment.root->columns)) != types_of(plan_.write.fields))
    return false;
  const bool has_no_room = plan_.empties && reads_table(fragment) && !pool_.server().allows_temp_tables;
  return (!has_no_room || plan_.can_refill_at_once()) && staged_values();
}

void PostgresWriter::run_stage(const Fragment& fragment, StageIo& io) {
  const Patience patience{io.stop};
  const PostgresDialect dialect(source_, pool_.server());
  const HeldInputs inputs = hold_inputs(fragment, io, source_);
  lock_table();
  const Lease lease = pool_.for_stage(io.stop);
  fill_tables(fragment, io, *lease, dialect, pool_, plan_.table);

  const PlannerAdvice advice(fragment, &inputs, dialect);
  Query query =
      write_query(fragment, dialect, {.inputs = &inputs, .for_workers = advice.wants_workers(), .for_write = true});
  advice.give(query, *lease, patience);
  std::vector<std::string> names;
  while (names.size() < query.columns.size()) names.push_back(StagingSql::column_name(names.size()));
  // The offset keeps the server from computing a value again for each check of it.
  query.sql = fmt::format("SELECT {} FROM (SELECT * FROM ({}) AS q OFFSET 0) AS q({})", staged_values().value(),
                          query.sql, join(names, ", "));
  WriteRun run(plan_, source_, pool_.server(), *lease, patience);
  run.write(query, reads_table(fragment));

  PlannerAdvice::withdraw(*lease);
  for (const std::string& table : input_tables(fragment, source_)) lease->defer("DROP TABLE " + table);
  pool_.keep_writes(*lease, patience);
  counts_ = run.counts();
}

}  // namespace dalang::postgres
