#pragma once

#include "query.h"
#include "staging.h"

namespace dalang::postgres {

/// Does one write on one connection, whose table is locked. If it throws, the end of the lease undoes it.
class WriteRun {
 public:
  WriteRun(const WritePlan& plan, const Source& source, const Server& server, Connection& connection, Patience patience)
      : plan_(plan), source_(source), server_(server), connection_(connection), patience_(std::move(patience)) {}

  void drop_table();
  /// Writes rows that come from elsewhere.
  void write(BatchReader& rows);
  /// Writes those of a query, whose columns are staged ones. `reads_table` is whether it may read the written table.
  void write(const Query& rows, bool reads_table);

  const WriteCounts& counts() const { return counts_; }

 private:
  using Row = std::vector<std::optional<std::string>>;
  using Steps = std::vector<StagingSql::Step>;

  /// Runs one statement, whose columns are text. Gives its first row, or an empty one.
  Row execute(const std::string& sql, const std::vector<Parameter>& parameters = {});
  PostgresStaging staging(const std::string& staged, const std::string& arrival) const;

  /// Empties, creates or alters the table, as far as that is not left to the steps.
  void prepare_table(bool refills_at_once);
  Steps steps(const PostgresStaging& sql, bool refills_at_once) const;
  /// `formats` are the columns that `into` names.
  void copy(const std::string& into, const std::vector<WrittenColumn>& formats, BatchReader& rows);
  void create_as(const Query& rows);
  void apply_staging_table();
  /// Without a staging table, all must be one statement, so that the query runs once.
  void apply_query(const Query& rows, bool refills_at_once);
  /// Runs the steps as parts of one statement, after the `before` ones of its WITH. Gives the rest of its row, which is
  /// what `more` selects.
  Row run_together(std::vector<std::string> before, const Steps& steps, const std::string& more,
                   const std::vector<Parameter>& parameters);

  const WritePlan& plan_;
  const Source& source_;
  const Server& server_;
  Connection& connection_;
  Patience patience_;
  WriteCounts counts_;
};

}  // namespace dalang::postgres
