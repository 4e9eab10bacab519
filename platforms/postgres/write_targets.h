// The tables that one session writes, and the locks that keep other writers from them.
#pragma once

#include <map>

#include "pool.h"
#include "table.h"
#include "written_columns.h"

namespace dalang::postgres {

/// What a write must know of a table that exists.
struct TargetFacts {
  uint32_t oid = 0;
  bool has_rules = false;
  bool has_row_security = false;  ///< For this role.
  bool is_owned = false;
  bool may_lock = false;       ///< Against other writers.
  bool may_insert = false;     ///< Into the table as a whole, and so lock it against a change of its columns.
  bool is_referenced = false;  ///< By another table's foreign key.
  /// Of foreign keys to it that have an ON DELETE action: another table that has one, and whether it has one itself.
  std::string cascades_to;
  bool cascades_to_itself = false;
  std::vector<WrittenColumn> columns;

  bool operator==(const TargetFacts&) const = default;
};

/// One of the values that tell a table's rows apart, for as long as no one else may write it.
struct IdentityColumn {
  std::string name;  ///< Of the system column.
  std::string server_type;
  Field field;
};
std::vector<IdentityColumn> identity_of(const PostgresTable& table);

class WriteTargets {
 public:
  enum class Need : uint8_t {
    Adds,     ///< Other writers are in its way only if the job reads the table.
    AddsNew,  ///< It looks for the keys that it adds.
    Changes,
  };

  explicit WriteTargets(Pool& pool) : pool_(pool) {}

  /// Has the next lock() include the table. Throws QueryError if it is of a kind that takes no writes.
  const TargetFacts& want_lock(const PostgresTable& table, Need need);
  /// Call it before the job reads any rows, with the tables that it scans, and before each write.
  void lock(const std::vector<TablePtr>& scanned);
  /// Throws TransientError unless the table is still as want_lock() found it.
  void check_unaltered(const PostgresTable& table);

 private:
  struct Target {
    std::string name;
    std::string sql;
    bool is_heap = false;
    Need need = Need::Adds;
    TargetFacts facts;
  };

  TargetFacts read_facts(const PostgresTable& table);
  /// Empty if the role cannot take a lock that would help.
  std::string lock_mode(const Target& target, const std::vector<TablePtr>& scanned) const;

  Pool& pool_;
  std::map<uint32_t, Target> targets_;  ///< By oid, so that all jobs lock in the same order.
  bool is_locked_ = true;
};

/// Whether a scan of one of these tables may read rows of the table with that oid, also through a view or a parent.
bool may_read(const std::vector<TablePtr>& scanned, uint32_t oid, bool is_heap);

}  // namespace dalang::postgres
