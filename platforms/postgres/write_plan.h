#pragma once

#include "dalang/platform/table_write.h"
#include "write_targets.h"

namespace dalang::postgres {

/// A request that fits its table, and what must be done to the table before the rows go in.
struct WritePlan {
  /// Changes nothing on the server. Throws QueryError.
  static WritePlan of(const WriteRequest& request, const Source& source, Pool& pool, WriteTargets& targets);

  /// Null for a new table.
  const PostgresTable* existing() const { return write.existing ? &as_postgres(*write.existing) : nullptr; }
  /// Whether the old rows go in the very statement that adds the new ones. Only at its end do other tables' foreign
  /// keys look for them.
  bool refills_at_once() const { return empties && facts.is_referenced && can_refill_at_once(); }
  bool can_refill_at_once() const { return definition.empty() && !facts.cascades_to_itself && !facts.has_rules; }
  /// Whether COPY into the table does just what an INSERT of the rows would.
  bool can_copy_directly() const;

  CheckedWrite write;
  std::string table;                   ///< Qualified and quoted.
  TargetFacts facts;                   ///< Empty for a new table.
  std::vector<WrittenColumn> columns;  ///< For each of the write's.
  bool empties = false;                ///< Whether the table's rows are deleted first.
  std::string definition;              ///< The CREATE TABLE or ALTER TABLE that follows, if any.
  std::vector<std::string> warnings;   ///< What a replace has to leave as it is.
};

}  // namespace dalang::postgres
