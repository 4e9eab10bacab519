// A program to a logical plan.
#pragma once

#include "dalang/dataflow/step.h"
#include "dalang/platform/plugin.h"
#include "dalang/report.h"
#include "program/view.h"
#include "sql/front_end.h"

namespace dalang {

struct StatementWrite;

/// What one job binds names against.
struct LoweringTools {
  std::vector<NamedCatalog> catalogs;
  const std::vector<Plugin>& plugins;
  EmbeddedDatabase& database;
  /// Called only if the program has SQL in it. It gives the same connection each time.
  std::function<EmbeddedConnection&()> connection;
  const SqlViews& views;
  /// Plans the query of an EXPLAIN in a job of its own, and runs it to analyze it.
  std::function<Report(const StepPtr& query, bool analyze)> explain;
  /// The same for a write, which changes nothing.
  std::function<Report(const StatementWrite& write, bool analyze)> explain_write{};
  /// The job's session on the embedded engine of this kind.
  std::function<Session&(const std::string& kind)> session{};
};

struct LoweredProgram {
  /// With more than one result, its root is a Results.
  Plan plan;
  /// The fields of each result: those that were asked for, then one for each of `unfilled`. A single result has none
  /// when its columns depend on the data.
  std::vector<std::vector<Field>> results;
  /// The caches that the job must fill.
  std::vector<std::shared_ptr<Cache>> unfilled;
  /// Why a query runs whole in DuckDB, or nothing when all were lowered.
  std::optional<std::string> fallback_reason;
  /// If the program is one EXPLAIN, the report that it shows.
  std::optional<Report> explained;
  /// The catalog that found each table.
  std::map<const SourceTable*, Catalog*> catalogs;
};

/// Throws QueryError, naming the operator, and the sources' errors.
LoweredProgram lower_program(const std::vector<StepPtr>& results, const LoweringTools& tools);

}  // namespace dalang
