// The contract of a source that takes writes.
//
// Each write is a query and a request. The query is planned like any other, so its expressions have the one meaning
// wherever they run. The source only stores, changes and removes the rows that the query gives.
#pragma once

#include <map>

#include "dalang/platform/catalog.h"
#include "dalang/platform/platform.h"

namespace DALANG_API dalang {

/// All that is written to one source until a commit. Without one, its destructor or the death of the process undoes it.
///
/// Sessions that are opened with it, one after the other, see its writes. It outlives them.
class Transaction {
 public:
  virtual ~Transaction() = default;
  /// Says, before its first use, that just one job uses it. A source may then give that job one snapshot throughout.
  virtual void serve_one_job() {}
  /// Says, before its first use, that its writers will be opened but not run, as for EXPLAIN. It then needs no lock.
  virtual void serve_dry_run() {}
  /// Finds now what would fail the commit, when other sources may have committed.
  virtual void verify(const std::stop_token& /*stop*/) {}
  /// It does not heed a cancel, which would leave the outcome unknown. If that is unknown all the same, it says so.
  virtual void commit() = 0;
};

/// A column of the table, and the field of the rows that has its value. Without one, it gets its default.
struct Assignment {
  std::string column;
  std::optional<size_t> field;
};

/// Makes a table whose columns are the rows' fields.
struct CreateRows {
  /// Replace gives an existing table these columns and rows, and keeps its grants, indexes and dependent views.
  enum class IfExists : uint8_t { Fail, Replace };
  IfExists if_exists = IfExists::Fail;
  /// These name its columns. A table that is replaced gets them too, unless it has another primary key: that is an
  /// error.
  std::vector<std::string> primary_key;
  std::vector<std::string> not_null;
  /// For the fields that are declared as text: the most characters, or 0 for no limit.
  std::map<size_t, size_t> lengths;
};

/// Adds the rows to a table that exists. Other columns get their defaults.
struct InsertRows {
  std::vector<Assignment> columns;
  bool replaces = false;  ///< Whether the table's rows are deleted first.
};

/// Adds each row, unless the table has rows with equal keys. A NULL equals nothing. The keys need no index.
/// Two rows with equal keys are a DataError that names the key, unless `updated` is empty: then the first is taken.
struct UpsertRows {
  std::vector<Assignment> columns;
  std::vector<std::string> keys;     ///< Among `columns`.
  std::vector<std::string> updated;  ///< Those of `columns` that matched rows take.
};

/// Changes rows that the query has picked. Its first fields are those that Catalog::with_row_identity() added, which
/// are NULL for an insert. The next is an INTEGER: the position of the row's action.
struct ChangeRows {
  struct Action {
    /// Repeat changes nothing. Its rows are keys that the source has more than once, in `columns`, and any such row is
    /// a DataError that names the key. Their identity is NULL.
    enum class Kind : uint8_t { Insert, Update, Delete, Repeat };
    Kind kind = Kind::Update;
    std::vector<Assignment> columns;  ///< Only the rows of this action are converted to these columns.
  };
  size_t identity_fields = 1;
  std::vector<Action> actions;
  /// Whether a row of the table may be picked twice. If it is, that is a DataError with its values of `keys`.
  bool may_repeat = false;
  std::vector<std::string> keys;
};

/// It takes no rows. Other objects that depend on the table make it fail.
struct DropTable {};

/// A value is stored only if it reads back the same, and is otherwise a DataError that names the column. A row that an
/// update would leave as it is, is neither written nor counted.
struct WriteRequest {
  TableName name;
  TablePtr existing;          ///< What the name means now. Null only for CreateRows.
  std::vector<Field> fields;  ///< Of the rows.
  std::variant<CreateRows, InsertRows, UpsertRows, ChangeRows, DropTable> what;
};

struct WriteCounts {
  int64_t inserted = 0;
  int64_t updated = 0;
  int64_t deleted = 0;
};

/// One write inside a transaction. It is done once, by write() or by a stage that has it as StageIo::writer.
/// If a stage declines, the transaction is as it was before. After any other failure, it can only be undone.
class Writer {
 public:
  virtual ~Writer() = default;
  /// No stage of the source runs meanwhile, but the rows may still be on their way from others. An error of the
  /// reader's passes through, and a Declined from it leaves the transaction as it was before.
  virtual void write(BatchReader& rows) = 0;
  /// Whether a stage of the source's platform with this fragment can do the write without the rows leaving. It is asked
  /// only if the fragment gives the whole result, and no other stage of the source runs during it or after it.
  virtual bool takes(const Fragment& /*fragment*/) { return false; }
  virtual WriteCounts counts() const = 0;
  /// The table's qualified name, as Catalog::find() gives it once the table exists.
  virtual std::string table() const = 0;
  /// Where the write does not do quite what was asked, for people.
  virtual std::vector<std::string> warnings() const { return {}; }
};

}  // namespace DALANG_API dalang
