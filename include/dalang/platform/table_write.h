// What the writers of all databases share: which column takes which field, exact conversions, and one transaction.
#pragma once

#include <functional>
#include <set>

#include "dalang/plan/value.h"
#include "dalang/platform/catalog.h"

namespace DALANG_API dalang {

/// Whether the types are the same, or both are numbers, text, or dates and timestamps without a zone.
bool converts(const Type& from, const Type& to);
/// `value`, which is not NULL, as one of another scalar type. Nothing if it would then read as another value.
std::optional<Value> convert_exactly(const Value& value, const Type& from, const Type& to);

/// How rows go into one table.
struct TableWrite {
  /// The type in which a database stores one of ours, if it has any.
  using StoredType = std::function<std::optional<Type>(const Type&)>;

  /// These throw QueryError, naming the column, if the fields cannot be stored. `table` is the qualified name.
  static TableWrite to_new(std::string table, const std::vector<Field>& fields, const StoredType& stored_type);
  static TableWrite to_existing(const SourceTable& table, const std::vector<Field>& fields, WriteMode mode);

  /// The batch with the types of `columns`. Throws DataError.
  Batch convert(const Batch& batch) const;
  /// Throws the DataError for a value that a column cannot hold. `declaration` is the column's type, for people.
  [[noreturn]] void reject(size_t column, const Value& value, const Type& type, std::string_view declaration) const;
  /// The quoted names of `columns`, with commas.
  std::string column_list() const;

  std::string table;
  /// Create if the table does not exist, whatever was asked for.
  WriteMode mode = WriteMode::Create;
  std::vector<Field> fields;      ///< Of the rows.
  std::vector<Field> columns;     ///< The table's column for each field,
  std::vector<size_t> positions;  ///< and its position in the table.
};

/// Throws the QueryError for a table that cannot be written.
[[noreturn]] void refuse_write(std::string_view table, std::string_view problem);

/// The table that a write's name means, or null if there is none. Throws QueryError if there are several.
TablePtr find_written_table(Catalog& catalog, const TableName& name);

/// All of a job's writes to one source, which take effect together. Its writers own it, and a derived class rolls back
/// in its destructor.
class WriteTransaction : public std::enable_shared_from_this<WriteTransaction> {
 public:
  /// Runs the statements for one table. The batches have the types of the write's columns.
  using Load = std::function<void(BatchReader&)>;

  virtual ~WriteTransaction() = default;

  /// The transaction that a catalog keeps in `current`, or else a new one.
  template <class Derived, class... Parts>
  static std::shared_ptr<Derived> shared(std::weak_ptr<WriteTransaction>& current, Parts&&... parts) {
    auto transaction = std::static_pointer_cast<Derived>(current.lock());
    if (!transaction) current = transaction = std::make_shared<Derived>(std::forward<Parts>(parts)...);
    return transaction;
  }

  /// Throws QueryError if the table has a writer already.
  std::unique_ptr<TableWriter> writer(TableWrite write, Load load);

 protected:
  /// Called before the first load. It ends the job's reads of the source.
  virtual void begin() = 0;
  /// Called after the last load, to find now what would fail the commit, when other sources may have committed.
  virtual void verify() {}
  /// It does not heed a cancel, which would leave the outcome unknown.
  virtual void commit() = 0;

 private:
  class Writer;

  std::set<std::string> tables_;  ///< In lower case, if they are new.
  size_t loaded_ = 0;
  bool committed_ = false;
};

}  // namespace DALANG_API dalang
