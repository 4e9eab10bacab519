// Expressions over the columns of a Table. Each stands for a piece of SQL, and means what that does.
//
//   orders.filter(col("total") > 100 && col("state").in({"paid", "sent"}))
//         .select("id", (col("total") * 1.2).as("gross"))
//
// As an operand, a string is a value. Where a table's method takes columns, it is a column's name. Either way it is
// quoted, so only sql_expr() and the type of a cast can hold SQL.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "dalang/dataflow/constants.h"

namespace DALANG_API dalang {

class Expression;

// NOLINTBEGIN(google-explicit-constructor): these are types of parameters, which callers do not spell

/// One item, several in braces, or a std::vector of them.
template <class T>
class ListOf {
 public:
  ListOf() = default;
  ListOf(std::initializer_list<T> items) : items_(items) {}
  template <std::convertible_to<T> U>
  ListOf(const std::vector<U>& items) : items_(items.begin(), items.end()) {}
  template <class U>
    requires std::convertible_to<const U&, T>
  ListOf(const U& item) {
    items_.emplace_back(item);
  }

  const std::vector<T>& items() const { return items_; }

 private:
  std::vector<T> items_;
};

/// An expression or a plain value. An integer or a string takes the type that its place needs, as in SQL.
class Operand {
 public:
  Operand(const Expression& expression);
  template <PlainValue T>
  Operand(const T& value) : sql_(detail::constant(value).sql) {}

  const std::string& sql() const { return sql_; }

 private:
  std::string sql_;
};

/// A column of a result: an input's column by its name, an expression, or one that as() has named.
class SelectItem {
 public:
  SelectItem(const Expression& expression);
  template <detail::Textual T>
  SelectItem(const T& column) : sql_(detail::quoted_name(column)) {}

  const std::string& sql() const { return sql_; }
  const std::optional<std::string>& name() const { return name_; }

 private:
  friend class Expression;

  std::string sql_;
  std::optional<std::string> name_;
};

/// What rows are sorted by: a column's name or an expression, ascending and with NULLs last unless told otherwise.
class OrderKey {
 public:
  OrderKey(const Expression& expression);
  template <detail::Textual T>
  OrderKey(const T& column) : key_(detail::quoted_name(column)) {}

  [[nodiscard]] OrderKey nulls_first() const;
  [[nodiscard]] OrderKey nulls_last() const;
  std::string sql() const;

 private:
  friend class Expression;

  std::string key_;
  bool descending_ = false;
  bool nulls_first_ = false;
};

// NOLINTEND(google-explicit-constructor)

/// The rows that a window function sees. Bounds count from the current row: negative ones precede it, and
/// std::nullopt is the edge of the partition. `rows(-2, 0)` is the current row and the two before it.
class WindowFrame {
 public:
  /// SQL's default: the whole partition, or with an order, up to the last row that ties with the current one.
  WindowFrame() = default;
  static WindowFrame rows(std::optional<int64_t> first, std::optional<int64_t> last);
  /// By the distance between values of the one sort key.
  static WindowFrame range(std::optional<int64_t> first, std::optional<int64_t> last);

  const std::string& sql() const { return sql_; }

 private:
  explicit WindowFrame(std::string sql) : sql_(std::move(sql)) {}

  std::string sql_;
};

class FunctionCall;

/// A small immutable value. Its names and types are checked when a job is planned.
class [[nodiscard]] Expression {
 public:
  const std::string& sql() const { return sql_; }

  /// `/` is floating division. A comparison with NULL is NULL, so use is_null() to look for one.
  friend Expression operator+(const Operand& a, const Operand& b) { return binary(a, "+", b); }
  friend Expression operator-(const Operand& a, const Operand& b) { return binary(a, "-", b); }
  friend Expression operator*(const Operand& a, const Operand& b) { return binary(a, "*", b); }
  friend Expression operator/(const Operand& a, const Operand& b) { return binary(a, "/", b); }
  friend Expression operator%(const Operand& a, const Operand& b) { return binary(a, "%", b); }
  friend Expression operator==(const Operand& a, const Operand& b) { return binary(a, "=", b); }
  friend Expression operator!=(const Operand& a, const Operand& b) { return binary(a, "<>", b); }
  friend Expression operator<(const Operand& a, const Operand& b) { return binary(a, "<", b); }
  friend Expression operator<=(const Operand& a, const Operand& b) { return binary(a, "<=", b); }
  friend Expression operator>(const Operand& a, const Operand& b) { return binary(a, ">", b); }
  friend Expression operator>=(const Operand& a, const Operand& b) { return binary(a, ">=", b); }
  friend Expression operator&&(const Operand& a, const Operand& b) { return binary(a, "AND", b); }
  friend Expression operator||(const Operand& a, const Operand& b) { return binary(a, "OR", b); }
  Expression operator-() const;
  Expression operator!() const;

  Expression is_null() const;
  Expression is_not_null() const;
  /// Like `!=`, but NULL is equal to NULL and to nothing else.
  Expression is_distinct_from(const Operand& other) const;
  /// False for an empty list.
  Expression in(const ListOf<Operand>& values) const;
  /// Both ends count.
  Expression between(const Operand& low, const Operand& high) const;
  Expression like(const Operand& pattern) const;
  /// Ignores case.
  Expression ilike(const Operand& pattern) const;

  /// `type` is in SQL, such as `DECIMAL(10, 2)`. Throws QueryError if it is more than that.
  Expression cast(std::string_view type) const;
  /// Gives NULL where cast() would fail.
  Expression try_cast(std::string_view type) const;
  /// A member of a struct.
  Expression field(std::string_view name) const;

  /// Aggregates, which skip NULLs. call() has the others.
  FunctionCall sum() const;
  FunctionCall mean() const;
  FunctionCall min() const;
  FunctionCall max() const;
  FunctionCall count() const;
  FunctionCall count_distinct() const;
  FunctionCall median() const;
  /// Of a sample.
  FunctionCall stddev() const;

  [[nodiscard]] SelectItem as(std::string name) const;
  [[nodiscard]] OrderKey asc() const;
  [[nodiscard]] OrderKey desc() const;
  [[nodiscard]] OrderKey nulls_first() const;

 protected:
  /// The text must not need parentheses as an operand.
  explicit Expression(std::string sql) : sql_(std::move(sql)) {}

 private:
  friend struct ExpressionFactory;
  static Expression binary(const Operand& a, std::string_view symbol, const Operand& b);

  std::string sql_;
};

class [[nodiscard]] FunctionCall : public Expression {
 public:
  /// Makes an aggregate see only the rows for which `condition` is true.
  FunctionCall filter(const Expression& condition) const;
  /// Computes an aggregate or a window function for each row, from the rows that agree with it on `partition`.
  Expression over(const ListOf<SelectItem>& partition = {}, const ListOf<OrderKey>& order = {},
                  const WindowFrame& frame = {}) const;

 private:
  friend struct ExpressionFactory;
  FunctionCall(std::string call, std::string condition);

  std::string call_;
  std::string condition_;
};

/// The value of the first condition that is true. Without otherwise(), it is NULL if none is.
class [[nodiscard]] CaseExpression : public Expression {
 public:
  CaseExpression when(const Expression& condition, const Operand& value) const;
  Expression otherwise(const Operand& value) const;

 private:
  friend struct ExpressionFactory;
  explicit CaseExpression(std::string branches);

  std::string branches_;
};

/// A column. As in SQL, case is ignored.
Expression col(std::string_view name);
/// In a join's condition: a column of the left input, "l", or of the right one, "r".
Expression col(std::string_view input, std::string_view name);
/// `$name`, which Table::bind() gives a value. Throws UsageError unless it is letters, digits and underscores.
Expression param(std::string_view name);
/// One expression in SQL. Never build the text from untrusted input. Throws QueryError if it is more than that.
Expression sql_expr(std::string_view text);

namespace detail {
Expression typed_constant(const Constant& constant);
FunctionCall function_call(std::string_view function, const std::vector<Operand>& arguments);
}  // namespace detail

/// A constant, of the SQL type that matches its C++ type.
template <PlainValue T>
Expression lit(const T& value) {
  return detail::typed_constant(detail::constant(value));
}

/// Any of DuckDB's functions, or one from Context::add_function().
template <std::convertible_to<Operand>... Args>
FunctionCall call(std::string_view function, const Args&... arguments) {
  return detail::function_call(function, {Operand(arguments)...});
}

/// The first that is not NULL.
template <std::convertible_to<Operand>... Args>
Expression coalesce(const Operand& first, const Args&... others) {
  return call("coalesce", first, others...);
}

CaseExpression when(const Expression& condition, const Operand& value);

/// The number of rows.
FunctionCall count();

/// Window functions, which need over(). Numbers start at 1.
FunctionCall row_number();
FunctionCall rank();
FunctionCall dense_rank();
/// The value so many rows before or after this one, or `otherwise` if there is no such row.
FunctionCall lag(const Expression& value, int64_t rows = 1, const Operand& otherwise = nullptr);
FunctionCall lead(const Expression& value, int64_t rows = 1, const Operand& otherwise = nullptr);

}  // namespace DALANG_API dalang
