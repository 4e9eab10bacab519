// The logical operators: plain structs in a variant. Their inputs and output columns are in Node.
#pragma once

#include <optional>

#include "dalang/hints.h"
#include "dalang/plan/expr.h"
#include "dalang/plan/table.h"

namespace DALANG_API dalang {

/// A column and the expression that defines it.
struct Computed {
  Column column;
  ExprPtr expr;
};

struct SortKey {
  ExprPtr expr;
  bool descending = false;
  bool nulls_first = false;
};

/// Reads a table, keeping the rows that pass the filters.
struct Scan {
  TablePtr table;
  std::vector<Column> columns;
  std::vector<size_t> fields;  ///< The table's field for each column.
  Exprs filters;
};

/// Rows of constant expressions.
struct Values {
  std::vector<Column> columns;
  std::vector<Exprs> rows;
};

/// Keeps the rows for which all predicates are true. Each protects those after it from the rows that it drops.
struct Filter {
  Exprs predicates;
};

/// Adds columns to those of its input.
struct Project {
  std::vector<Computed> computed;
};

enum class JoinKind : uint8_t {
  Inner,
  Left,
  Full,
  Semi,    ///< The left rows that have a match.
  Anti,    ///< The left rows that have none.
  Mark,    ///< Every left row, with a boolean: EXISTS, or ANY when there are tests.
  Single,  ///< Like Left, but a second match is an error.
};

/// The left columns of a join on which its right input depends. That input reads their values from a Domain.
struct Correlation {
  int domain = 0;
  std::vector<Column> columns;
};

/// Says that one input of a join is held, so that the other can read it as Held rows and be reduced to its keys.
struct KeySource {
  size_t input = 0;
  int held = 0;
};

struct Join {
  JoinKind kind = JoinKind::Inner;
  Exprs conditions;  ///< Two rows match when all are true.
  /// Comparisons of a left expression with a right one. The mark is the three-valued ANY of them over the matches.
  Exprs tests;
  Column mark;
  std::optional<Correlation> correlation;
  std::optional<KeySource> key_source;  ///< Only while a plan is placed.
};

/// The distinct values of a correlation's columns. It exists only until the plan is decorrelated.
struct Domain {
  int id = 0;
  std::vector<Column> columns;
};

struct AggregateCall {
  Column column;
  std::string function;  ///< DuckDB's name; `count` without arguments counts rows.
  Exprs args;
  bool distinct = false;
  ExprPtr filter;  ///< May be null.
  std::vector<SortKey> order;
};

/// GROUPING(...) over the groups at these positions.
struct GroupingCall {
  Column column;
  std::vector<size_t> groups;
};

/// Groups rows. Without calls it is DISTINCT.
struct Aggregate {
  std::vector<Computed> groups;
  std::vector<AggregateCall> calls;
  std::vector<std::vector<size_t>> sets;  ///< Grouping sets; none means the one set of all groups.
  std::vector<GroupingCall> groupings;
  /// Which half of a split aggregation it is. Mappings do not split it again. A Partial may give a group in pieces.
  enum class Phase : uint8_t { Whole, Partial, Final };
  Phase phase = Phase::Whole;
};

struct FrameBound {
  enum class Kind : uint8_t { Unbounded, Preceding, CurrentRow, Following };
  Kind kind = Kind::Unbounded;
  ExprPtr offset;  ///< For Preceding and Following.
};

struct Frame {
  enum class Unit : uint8_t { Rows, Range, Groups };
  enum class Exclude : uint8_t { Nothing, CurrentRow, Group, Ties };
  Unit unit = Unit::Range;
  FrameBound start;
  FrameBound end{FrameBound::Kind::CurrentRow, nullptr};
  Exclude exclude = Exclude::Nothing;
};

struct WindowCall {
  AggregateCall call;
  Exprs partition;
  std::vector<SortKey> order;
  Frame frame;
  bool ignore_nulls = false;
};

/// Adds a column for each call.
struct Window {
  std::vector<WindowCall> calls;
};

/// Skips `offset` rows and keeps at most `count`.
struct Limit {
  std::optional<int64_t> count;
  int64_t offset = 0;
};

/// Sorts; with a limit, it is top-N.
struct Sort {
  std::vector<SortKey> keys;
  std::optional<Limit> limit;
};

struct SetOperation {
  enum class Kind : uint8_t { Union, Intersect, Except };
  Kind kind = Kind::Union;
  bool all = true;  ///< Always so for Union: removing duplicates is an Aggregate.
  std::vector<Column> columns;
  std::vector<Exprs> sources;  ///< For each input, a column reference for each column.
};

/// Repeats each row once for each element of its lists, side by side.
struct Unnest {
  std::vector<Computed> lists;
};

/// One of several readers of its input, which is computed once. Only a Reuse may share its input with others.
struct Reuse {
  std::vector<Computed> columns;  ///< Each is a reference to a column of the input.
  bool ordered = false;           ///< Whether it gives the rows in the order that its input fixed.
};

/// A query in DuckDB's SQL, with one input between each two pieces of text. It may read an input often.
struct RawSql {
  std::vector<std::string> pieces;
  std::vector<Exprs> sources;                   ///< For each input, references to the columns that the text reads,
  std::vector<std::vector<std::string>> names;  ///< and what it calls them.
  std::vector<Column> columns;                  ///< None when they depend on the data.
  /// What the text does, if a mapping wrote it. Such text scans each input once, so it can stand anywhere in a
  /// fragment. Empty for a user's whole query.
  std::string summary;
  double cpu_ns = 0;     ///< Its estimated work on one core, apart from that of its inputs.
  bool ordered = false;  ///< Whether a mapping's text fixes the order of its rows. A whole query may always do so.

  bool is_whole_query() const { return summary.empty(); }
};

struct CustomOperator;

/// An operator that the core does not know: a dataflow operator, or a plugin's. See custom.h.
struct Extension {
  std::shared_ptr<const CustomOperator> op;
  std::vector<Exprs> sources;  ///< For each input, references to the columns that it reads, in the operator's order.
  std::vector<Column> columns;
  Hints hints;
};

/// Replaces all its variables' rows at once, again and again. Its inputs are the first value of each variable, and
/// then the next value of each, which reads the current ones through LoopVariables.
///
/// The nodes that depend on a loop's variables are its body. All others are computed once.
struct Loop {
  int id = 0;                  ///< Greater than that of any loop whose body it is in.
  std::vector<Exprs> sources;  ///< For each input, a column reference for each of its variable's columns.
  /// It ends after this many iterations, or before an iteration at which the `guard` variable has no rows.
  std::optional<int64_t> iterations;
  std::optional<size_t> guard;
  double expected_iterations = 10;
  /// Its rows are the last value of the first variable; with `history`, all of that variable's values.
  bool history = false;
  std::vector<Column> columns;
  /// With `history`: a limit above may be all that ends it, so the values are streamed in their order and never held.
  bool ordered = false;

  size_t variables() const { return sources.size() / 2; }
};

/// In a loop's body: the current rows of a variable. Each reader has a node of its own.
struct LoopVariable {
  enum class Kind : uint8_t {
    Current,
    History,    ///< All its values so far, with the current one.
    Iteration,  ///< One row with one Int64: the number of iterations that have ended.
  };
  int loop = 0;
  Kind kind = Kind::Current;
  size_t variable = 0;
  std::vector<Column> columns;
  std::vector<size_t> fields;  ///< The variable's column for each column.
};

/// Passes its input on, and marks the top of the relational operators that the user gave hints for. Below them, a
/// Hinted without hints marks each of their inputs. No rewrite moves an operator across either.
struct Hinted {
  Hints hints;
};

/// The root of a plan with several results, one for each input.
struct Results {
  std::vector<Exprs> sources;  ///< For each input, a column reference for each column of its result.
};

/// Rows that this process holds already: the finished work of an earlier plan, or a join's KeySource.
struct Held {
  int id = 0;  ///< Positive for the former, negative for the latter.
  std::vector<Column> columns;
  bool ordered = false;  ///< Whether they are in an order that the query fixed.
};

/// Within a stage: the rows that arrive through a channel.
struct Input {
  size_t slot = 0;
  std::vector<Column> columns;
};

using Operator = std::variant<Scan, Values, Filter, Project, Join, Domain, Aggregate, Window, Limit, Sort, SetOperation,
                              Unnest, Reuse, RawSql, Extension, Loop, LoopVariable, Hinted, Results, Held, Input>;

/// Visits each of the operator's expressions.
void for_each_expr(Operator& op, const std::function<void(ExprPtr&)>& visit);
void for_each_expr(const Operator& op, const std::function<void(const ExprPtr&)>& visit);

/// The columns that the operator itself defines.
std::vector<Column> defined_columns(const Operator& op);
void for_each_defined(Operator& op, const std::function<void(Column&)>& visit);

/// A word for the kind of operator: "scan", "join", "union".
std::string operator_name(const Operator& op);
/// Its arguments, on one line.
std::string operator_detail(const Operator& op);

/// Builds a visitor from lambdas.
template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

}  // namespace DALANG_API dalang
