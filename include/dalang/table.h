// Tables: rows and relational operators, which can run inside the databases that hold the data. docs/tables.md is the
// guide.
//
//   context.table("pg.orders")
//       .filter(col("total") > 100)
//       .group_by("customer")
//       .aggregate(col("total").sum().as("spent"), count().as("orders"))
//       .sort(col("spent").desc())
//       .limit(10)
//       .print();
#pragma once

#include "dalang/dataflow/rows.h"
#include "dalang/expression.h"

namespace DALANG_API dalang {

template <class T>
class Dataset;
class GroupedTable;
class Sample;

/// What a name in a query stands for: a value, or rows.
struct Binding {
  Binding(std::string name, Argument value) : name(std::move(name)), value(std::move(value)) {}
  Binding(std::string name, const Rows& rows) : name(std::move(name)), value(rows.flow()) {}

  std::string name;
  std::variant<Argument, Flow> value;
};
using Bindings = std::vector<Binding>;

/// When the rows of a join match: on a condition, or on equal values in the columns of these names.
class JoinOn {
 public:
  // NOLINTBEGIN(google-explicit-constructor): callers do not spell this type
  JoinOn(const Expression& condition) : arguments_{{"condition", condition.sql()}} {}
  JoinOn(const std::vector<std::string>& names) : arguments_{{"using", names}} {}
  JoinOn(std::initializer_list<std::string> names) : JoinOn(std::vector(names)) {}
  template <detail::Textual T>
  JoinOn(const T& name) : JoinOn(std::vector{std::string(name)}) {}
  // NOLINTEND(google-explicit-constructor)

  const Arguments& arguments() const { return arguments_; }

 private:
  Arguments arguments_;
};

/// Rows with named columns that are not computed yet. It is a small immutable value: an operator gives a new table,
/// and nothing runs before a sink does. Names and types are checked when a job is planned.
///
/// Where a method takes a list, give its items as arguments, in braces, or as a std::vector.
class Table : public Rows {
 public:
  using Rows::Rows;

  // Columns. These keep the order of the rows, unless an expression has a window or a subquery.

  [[nodiscard]] Table select(const ListOf<SelectItem>& columns) const;
  template <std::convertible_to<SelectItem>... More>
  [[nodiscard]] Table select(const SelectItem& first, const SelectItem& second, const More&... more) const {
    return select({first, second, SelectItem(more)...});
  }
  /// Adds columns at the end. One with the name of an existing column takes its place.
  [[nodiscard]] Table with_columns(const ListOf<SelectItem>& columns) const;
  template <std::convertible_to<SelectItem>... More>
  [[nodiscard]] Table with_columns(const SelectItem& first, const SelectItem& second, const More&... more) const {
    return with_columns({first, second, SelectItem(more)...});
  }
  [[nodiscard]] Table drop(const ListOf<std::string>& names) const;
  template <std::convertible_to<std::string>... More>
  [[nodiscard]] Table drop(const std::string& first, const std::string& second, const More&... more) const {
    return drop({first, second, std::string(more)...});
  }
  /// Pairs of an old name and a new one, all applied at once.
  [[nodiscard]] Table rename(const std::vector<std::pair<std::string, std::string>>& names) const;
  [[nodiscard]] Table rename(const std::string& old_name, const std::string& new_name) const;
  /// A new name for every column, by position.
  [[nodiscard]] Table with_names(const ListOf<std::string>& names) const;
  /// Adds a first column with each row's position, from 0.
  [[nodiscard]] Table zip_with_id(const std::string& name = "id") const;

  // Rows. A count or an offset that is negative throws UsageError.

  /// The rows for which the condition is true. It may have window functions.
  [[nodiscard]] Table filter(const Expression& condition) const;
  /// The order lasts through later select, filter and limit, and into a dataset. It is not stable.
  [[nodiscard]] Table sort(const ListOf<OrderKey>& keys) const;
  template <std::convertible_to<OrderKey>... More>
  [[nodiscard]] Table sort(const OrderKey& first, const OrderKey& second, const More&... more) const {
    return sort({first, second, OrderKey(more)...});
  }
  [[nodiscard]] Table limit(int64_t count, int64_t offset = 0) const;
  [[nodiscard]] Table distinct() const;
  /// Random rows, by their positions. With a seed, a sorted table gives the same ones in each run. In a loop's body,
  /// each iteration draws afresh.
  [[nodiscard]] Table sample(const Sample& method, std::optional<uint64_t> seed = {}) const;

  // Aggregates.

  [[nodiscard]] GroupedTable group_by(const ListOf<SelectItem>& keys) const;
  template <std::convertible_to<SelectItem>... More>
  [[nodiscard]] GroupedTable group_by(const SelectItem& first, const SelectItem& second, const More&... more) const;
  /// One row, from all.
  [[nodiscard]] Table aggregate(const ListOf<SelectItem>& aggregates) const;
  template <std::convertible_to<SelectItem>... More>
  [[nodiscard]] Table aggregate(const SelectItem& first, const SelectItem& second, const More&... more) const {
    return aggregate({first, second, SelectItem(more)...});
  }
  /// One row with one column, `value`: the number of rows.
  [[nodiscard]] Table count() const;

  // Joins. A condition calls this table "l" and the other "r". The result has this table's columns and then the
  // other's, without those that it joins on by name. A name that is taken gets `_right` added.

  [[nodiscard]] Table join(const Rows& other, const JoinOn& on) const;
  [[nodiscard]] Table left_join(const Rows& other, const JoinOn& on) const;
  [[nodiscard]] Table right_join(const Rows& other, const JoinOn& on) const;
  [[nodiscard]] Table full_join(const Rows& other, const JoinOn& on) const;
  [[nodiscard]] Table cross_join(const Rows& other) const;
  /// The rows that have a match, and those that have none, with this table's columns only.
  [[nodiscard]] Table semi_join(const Rows& other, const JoinOn& on) const;
  [[nodiscard]] Table anti_join(const Rows& other, const JoinOn& on) const;

  // Sets. As in SQL, columns match by position, and the result has this table's names.

  [[nodiscard]] Table union_all(const Rows& other) const;
  /// These give each row once.
  [[nodiscard]] Table intersect(const Rows& other) const;
  [[nodiscard]] Table difference(const Rows& other) const;
  /// These count duplicates.
  [[nodiscard]] Table intersect_all(const Rows& other) const;
  [[nodiscard]] Table difference_all(const Rows& other) const;

  // Loops. This table is the first state, and the result is the last. The functions are called once, now, to describe
  // an iteration. The next state's columns match the first's by position, and are converted as by as().

  using Body = std::function<Table(const Table& state)>;
  /// `iteration` has one row with one column, `value`: the number of the iteration, from 0.
  using CountingBody = std::function<Table(const Table& state, const Table& iteration)>;
  using Condition = std::function<Table(const Table& state)>;
  using ChangeCondition = std::function<Table(const Table& state, const Table& previous)>;

  /// `state = body(state)`, so many times.
  [[nodiscard]] Table repeat(int64_t iterations, const Body& body) const;
  [[nodiscard]] Table repeat(int64_t iterations, const CountingBody& body) const;
  /// `do state = body(state) while (condition(state) has rows)`.
  [[nodiscard]] Table do_while(const Body& body, const Condition& condition,
                               std::optional<int64_t> max_iterations = {}) const;
  [[nodiscard]] Table do_while(const Body& body, const ChangeCondition& condition,
                               std::optional<int64_t> max_iterations = {}) const;

  // Planning.

  /// Gives values to the parameters, of this operator and all before it, that have none yet. Throws UsageError for a
  /// name that is not one of those.
  [[nodiscard]] Table bind(const Arguments& parameters) const;
  /// A plugin's operator, or one of docs/plans.md, with this table as its input.
  [[nodiscard]] Table apply(std::string op, Arguments arguments = {}) const;
  /// The first job that computes these rows keeps them for later jobs, while this table or one made from it lives.
  [[nodiscard]] Table cache() const;
  /// Names the last operator, for errors.
  [[nodiscard]] Table named(std::string name) const;
  /// Tells the optimizer about the last operator. Throws UsageError for a number out of range.
  [[nodiscard]] Table hint(const Hints& hints) const;

  /// The rows as objects. A struct takes the columns that its members name, and no others are read.
  template <class T>
  Dataset<T> as() const;
  /// The same as `as<T>().collect()`.
  template <class T>
  std::vector<T> collect() const;
};

/// A table with the keys of its groups.
class GroupedTable {
 public:
  /// One row for each group: its keys, then these.
  [[nodiscard]] Table aggregate(const ListOf<SelectItem>& aggregates) const;
  template <std::convertible_to<SelectItem>... More>
  [[nodiscard]] Table aggregate(const SelectItem& first, const SelectItem& second, const More&... more) const {
    return aggregate({first, second, SelectItem(more)...});
  }

 private:
  friend class Table;
  GroupedTable(Table table, ListOf<SelectItem> keys) : table_(std::move(table)), keys_(std::move(keys)) {}

  Table table_;
  ListOf<SelectItem> keys_;
};

template <std::convertible_to<SelectItem>... More>
GroupedTable Table::group_by(const SelectItem& first, const SelectItem& second, const More&... more) const {
  return group_by({first, second, SelectItem(more)...});
}

}  // namespace DALANG_API dalang
