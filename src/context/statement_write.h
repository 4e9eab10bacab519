// A write as a statement describes it. Its query can be spelled only once the job has looked the table up.
#pragma once

#include "dalang/dataflow/step.h"
#include "dalang/platform/writes.h"

namespace dalang {

/// The target of a write, as the job's transaction sees it.
struct WrittenTable {
  std::string name;   ///< Qualified, for people.
  TablePtr existing;  ///< Null if there is none.
  /// If StatementWrite::identifies_rows: SQL for a table with its columns and then these, which tell its rows apart.
  std::string identified_sql;
  std::vector<Field> identity;

  // These are valid while StatementWrite::recipe runs.

  /// Binds a query on the job's sessions, with its views, and reads no rows. Its outputs are empty if they depend on
  /// the data.
  std::function<Plan(const StepPtr&)> bind;
  /// The error for a write that needs the table to exist.
  std::function<QueryError()> missing;
};

struct WriteRecipe {
  using What = decltype(WriteRequest::what);

  StepPtr rows;  ///< Null for DropTable.
  /// Takes the rows' fields. Throws QueryError.
  std::function<What(const std::vector<Field>&)> what;
};

struct StatementWrite {
  std::vector<std::string> name;  ///< The parts of the table's name, as written.
  bool identifies_rows = false;
  /// Nothing if there is nothing to do, as for DROP TABLE IF EXISTS. Throws QueryError.
  std::function<std::optional<WriteRecipe>(const WrittenTable&)> recipe;
};

}  // namespace dalang
