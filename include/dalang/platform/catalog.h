#pragma once

#include <string>
#include <vector>

#include "dalang/error.h"
#include "dalang/output.h"
#include "dalang/platform/batch.h"
#include "dalang/platform/statistics.h"

namespace DALANG_API dalang {

class Writer;
struct WriteRequest;

/// What a query calls a table, without the source's name.
struct TableName {
  enum class Kind : uint8_t {
    Name,  ///< `table` or `schema.table`
    Path,  ///< `'x.csv'`: a file, a glob or a folder
    Call,  ///< `read_csv('x', header = true)`: the SQL text of a call of a table function
  };
  Kind kind = Kind::Name;
  std::string schema;  ///< Empty when not given.
  std::string text;
};

struct TableUse {
  TablePtr table;
  std::vector<size_t> fields;    ///< Those that the plan reads.
  std::vector<size_t> compared;  ///< Those among them that it filters, joins or groups on.
};

/// A scan whose filters the statistics say too little about.
struct FilterProbe {
  const Scan* scan = nullptr;
  double worth_ms = 0;  ///< The time that a better estimate is worth.
};

/// The tables of one source, for one job. One thread uses it at a time, while others use other catalogs.
class Catalog {
 public:
  virtual ~Catalog() = default;

  /// For each name, the tables that it may mean: none, one, or several when it is ambiguous. Case is ignored,
  /// but an exact match wins. Throws SourceError if the source or a matching table cannot be read.
  virtual std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) = 0;

  /// All tables, with their schemas if the source has any. This is for listings and suggestions, so it may be slow.
  virtual std::vector<TableName> list() = 0;

  /// Statistics for tables that find() gave. This never reads a big table.
  virtual std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) = 0;
  /// For each scan, the rows that pass its filters, from a bounded sample or from the engine's own planner. Nothing
  /// where it cannot tell in that time, or a filter fails. It is asked after statistics(), and only about filters that
  /// the table's platform does not refuse.
  virtual std::vector<std::optional<Cardinality>> probe(const std::vector<FilterProbe>& probes) {
    return std::vector<std::optional<Cardinality>>(probes.size());
  }

  /// After a job has failed, the features to avoid if a guess may be the cause, such as the types of a file's first
  /// rows. The job is then planned again, as after a decline.
  virtual std::vector<std::string> guesses_behind(const Error& /*error*/) { return {}; }

  // These are asked only in a session that has a transaction. writes.h has the whole contract.

  /// A table that find() gave, with more fields at its end whose values tell each row from all others while the
  /// transaction lasts. Messages leave these out if their names start with `dalang `, and that of the last with
  /// `dalang row`. Throws QueryError if its rows cannot be changed.
  virtual TablePtr with_row_identity(const TablePtr& table) { throw QueryError(table->name + " takes no writes"); }
  /// Says that a table will be written whose writer can only be opened once the rows have been read. A source that
  /// locks tables one by one must have this one locked before that.
  virtual void expect_write(const TablePtr& /*table*/) {}
  /// Checks that the write can be done, but changes nothing yet. Throws QueryError and SourceError.
  virtual std::shared_ptr<Writer> open_writer(const WriteRequest& /*request*/) {
    throw QueryError("the source takes no writes");
  }
};

/// The catalog of an engine that has no tables.
class EmptyCatalog final : public Catalog {
 public:
  std::vector<std::vector<TablePtr>> find(const std::vector<TableName>& names) override {
    return std::vector<std::vector<TablePtr>>(names.size());
  }
  std::vector<TableName> list() override { return {}; }
  std::vector<TableStatistics> statistics(const std::vector<TableUse>& uses) override {
    return std::vector<TableStatistics>(uses.size());
  }
};

}  // namespace DALANG_API dalang
