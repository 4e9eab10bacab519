// What the writers of all databases share: a request checked against its table, exact conversions, and the SQL that
// applies staged rows.
#pragma once

#include <functional>

#include "dalang/plan/value.h"
#include "dalang/platform/writes.h"

namespace DALANG_API dalang {

/// Whether the types are the same, or both are numbers, text, or dates and timestamps without a zone.
bool converts(const Type& from, const Type& to);
/// `value`, which is not NULL, as one of another scalar type. Nothing if it would then read as another value.
std::optional<Value> convert_exactly(const Value& value, const Type& from, const Type& to);

/// Whether it is a list of scalars.
bool is_plain_list(const Type& type);

/// A message shows so much of a text.
inline constexpr size_t kShownCharacters = 60;
/// A value that is not NULL, for a message. Text is in quotes, and cut short.
std::string shown_value(const Value& value, const Type& type);
/// The message for a value that a column cannot hold, in the two parts around the value. `declaration` is its type.
std::pair<std::string, std::string> unfit_value_message(std::string_view table, std::string_view column,
                                                        std::string_view declaration);

/// A column of the rows once they are converted.
struct StagedColumn {
  /// The table's column that takes it. For one that is not stored, such as a row's identity, the name is empty.
  Field target;
  size_t field = 0;                ///< Of the request's rows.
  std::optional<size_t> position;  ///< In the table, if it is stored.
  std::optional<int32_t> action;   ///< For ChangeRows: it is NULL in the rows of all other actions.
  std::optional<size_t> length;    ///< For CreateRows: its entry in `lengths`.
};

/// Spells a new column's type for CREATE TABLE.
using ColumnDeclaration = std::function<std::string(const StagedColumn&)>;

/// A request that fits its table. For ChangeRows, `existing` is the table without the fields of its identity.
struct CheckedWrite : WriteRequest {
  /// The type in which a database stores one of ours, if it has any.
  using StoredType = std::function<std::optional<Type>(const Type&)>;

  /// Throws QueryError, naming the column, if the rows cannot be stored. The names of columns in `what` get the
  /// table's spelling, and a primary key that the table has already is taken out. `new_name` is the qualified name of a
  /// table that does not exist yet.
  CheckedWrite(const WriteRequest& request, const std::string& new_name, const StoredType& stored_type);

  /// Whether the converted rows are just added to the table, so that they need no staging: CreateRows, and InsertRows
  /// with a value for some column.
  bool only_adds() const;
  /// Whether the table exists, and its rows are deleted first.
  bool replaces_rows() const;
  /// Whether the table takes the values of one of `columns`. Those of a Repeat action only name a key.
  bool stores(size_t column) const;

  /// For CreateRows: the columns of the table's primary key, if it has one and the rows have them all.
  std::vector<std::string> kept_key() const;
  /// For CreateRows: `PRIMARY KEY (a, b)` for a key that is to be made, or else nothing.
  std::optional<std::string> key_constraint() const;
  /// For CreateRows: what stands in the parentheses of CREATE TABLE.
  std::string definition(const ColumnDeclaration& declaration) const;
  /// The quoted names of the stored `columns`, with commas.
  std::string column_list() const;

  std::vector<Type> staged_types() const;
  /// The batch with one column for each of `columns`. Throws DataError. Many threads may call it.
  Batch convert(const Batch& batch) const;
  /// Converts as it reads. It refers to this and to `rows`.
  std::unique_ptr<BatchReader> converted(BatchReader& rows) const;

  /// Throws the DataError for a value that one of `columns` cannot hold. `declaration` is its type, for people.
  [[noreturn]] void reject(size_t column, const Value& value, const Type& type, std::string_view declaration) const;
  /// That error's message, in the two parts around the value.
  std::pair<std::string, std::string> rejection(size_t column, std::string_view declaration) const;
  /// Throws the DataError for the row that StagingSql::repeat_query() gave.
  [[noreturn]] void reject_repeat(const std::vector<std::optional<std::string>>& row) const;

  /// The table's columns whose values name a repeat: those of a Repeat action, or else the request's keys.
  std::vector<Field> shown_keys(std::optional<int32_t> action) const;

  std::string table;  ///< Qualified, for people.
  /// For CreateRows, one for each field. For InsertRows and UpsertRows, one for each assignment that has a field, or
  /// else one that is not stored. For ChangeRows, the identity, the action, and then those of each action in turn.
  std::vector<StagedColumn> columns;
};

/// The statements that apply converted rows from a staging table, whose columns are called as column_name() says. An
/// engine overrides what it spells differently.
class StagingSql {
 public:
  struct Names {
    std::string table;                  ///< Qualified and quoted.
    std::string staged;                 ///< A table or a subquery.
    std::string arrival;                ///< A column of `staged` that orders its rows as they came, such as `rowid`.
    std::vector<std::string> identity;  ///< For ChangeRows: the table's quoted columns that the identity was read from.
  };
  struct Step {
    std::string sql;
    int64_t WriteCounts::* count;  ///< What the number of its changed rows is added to.
  };

  /// It refers to `write`.
  StagingSql(const CheckedWrite& write, Names names) : write_(write), names_(std::move(names)) {}
  virtual ~StagingSql() = default;

  /// `c0`, `c1` and so on, for a position in CheckedWrite::columns.
  static std::string column_name(size_t column);

  /// If the write must not have a key or a table's row twice: a query, to run before the steps, that gives at most one
  /// row of text. That row is for CheckedWrite::reject_repeat().
  std::optional<std::string> repeat_query() const;
  /// The same in parts without a LIMIT, for an engine that cannot read the staged rows twice in a query.
  std::vector<std::string> repeat_queries() const;
  /// In order: deletes, updates, inserts. With InsertRows::replaces, the first empties the table. For CreateRows there
  /// is only the insert. The table is `t` in them, and the staged rows are `s`.
  std::vector<Step> steps() const;

 protected:
  /// A key of one of CheckedWrite::columns, in a form that is equal just where dalang takes it as equal.
  virtual std::string comparable(size_t /*column*/, const std::string& value) const { return value; }
  /// Whether the table's key equals the staged one. By default, their comparable() forms with `=`.
  virtual std::string matches(size_t column, const std::string& stored, const std::string& staged) const;
  /// Whether storing the staged value would change the table's. By default, comparable() with IS DISTINCT FROM.
  virtual std::string differs(size_t column, const std::string& stored, const std::string& staged) const;
  /// What is stored for a staged value, such as a cast of it.
  virtual std::string stored(size_t /*column*/, const std::string& staged) const { return staged; }
  /// What SET gives the table's column at this position for its default. A row that gets one counts as changed.
  virtual std::string default_value(size_t /*position*/) const { return "DEFAULT"; }
  /// Adds a row of defaults for each row of `from`, which is a FROM clause. By default it selects default_value(0),
  /// which must then be an expression.
  virtual std::string insert_defaults(const std::string& from) const;
  /// The start of a statement: `verb` is INSERT or UPDATE, to which SQLite adds OR ABORT.
  virtual std::string opening(std::string_view verb) const { return std::string(verb); }
  /// What stands between an insert's columns and its SELECT, with a blank after it.
  virtual std::string insert_option() const { return {}; }

  /// The table's column as SET names it.
  virtual std::string assigned(const std::string& quoted_name) const { return quoted_name; }
  /// Whether the table's row has the staged identity, for one of that identity's columns. By default, `=`.
  virtual std::string identifies(size_t column, const std::string& stored, const std::string& staged) const;
  /// Sets `assignments` in the rows for which `condition` holds of a staged row.
  virtual std::string update_statement(const std::string& assignments, const std::string& condition) const;
  /// For ChangeRows: deletes the rows that the staged ones identify, if `picked` holds of those.
  virtual std::string delete_statement(const std::string& picked) const;
  /// The type that a cast to text names.
  virtual std::string text_type() const { return "TEXT"; }

  /// The parts of the steps, for an engine that has one statement for them all.
  struct Update {
    std::string assignments;
    std::string is_change;
  };
  Update update_of(const std::vector<Assignment>& assignments, std::optional<int32_t> action) const;
  Update update_of(const UpsertRows& upsert) const;
  std::string keys_match(const UpsertRows& upsert) const;
  std::string identities_match() const;
  /// The staged rows, as `s`, without those whose key came before.
  std::string first_of_each_key(const UpsertRows& upsert) const;
  /// The quoted columns and the values that an insert takes.
  std::pair<std::string, std::string> inserted(std::optional<int32_t> action) const;

  const CheckedWrite& write_;
  Names names_;

 private:
  size_t staged_for(const std::string& name, std::optional<int32_t> action) const;
  std::vector<std::string> comparable_keys(const std::vector<std::string>& names) const;
  Step insert(const std::string& from, std::optional<int32_t> action) const;
  Step update(const Update& update, const std::string& match) const;
  std::vector<Step> steps_of(const ChangeRows& change) const;
  /// One of the staged rows' values of `keys` that they have twice, as `s`.
  std::string repeated(const std::vector<std::string>& keys) const;
};

/// Throws the QueryError for a table that cannot be written.
[[noreturn]] void refuse_write(std::string_view table, std::string_view problem);

/// The table that a write's name means, or null if there is none. Throws QueryError if there are several.
TablePtr find_written_table(Catalog& catalog, const TableName& name);

}  // namespace DALANG_API dalang
