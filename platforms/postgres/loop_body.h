// A fragment that runs in each iteration of a loop.
#pragma once

#include <map>

#include "pool.h"
#include "query.h"

namespace dalang::postgres {

/// Its temporary tables outlive the leases, so other stages can use the connection between two runs. A table is made
/// once, and is emptied and filled again only when its input has changed.
class LoopBody {
 public:
  /// `number` tells its tables from those of the job's other bodies.
  LoopBody(const Fragment& fragment, size_t number, const PostgresDialect& dialect, Pool& pool);

  void run(StageIo& io);
  /// Drops its tables on this connection, if it has any there.
  void drop_tables(Connection& connection, const Patience& patience) const;

 private:
  struct Table {
    int64_t version = 0;  ///< That of the input whose rows it has; 0 for none.
    int64_t analyzed_rows = 0;
  };

  void refresh_tables(StageIo& io, Connection& connection);
  void refill(size_t slot, StageIo& io, Connection& connection);

  const Fragment fragment_;
  const PostgresDialect& dialect_;
  const Source& source_;
  Pool& pool_;
  const std::string table_prefix_;

  std::vector<int64_t> versions_;  ///< For each input, a count of the changes of its rows.
  HeldInputs held_;
  /// By connection and slot. A run that finds its last connection busy takes another, since waiting could deadlock.
  std::map<const Connection*, std::map<size_t, Table>> tables_;
  const Connection* last_connection_ = nullptr;
};

}  // namespace dalang::postgres
