#include "dalang/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "dalang/error.h"
#include "dalang/text.h"
#include "program/clauses.h"

namespace dalang {

struct ExpressionFactory {
  static Expression expression(std::string sql) { return Expression(std::move(sql)); }
  static FunctionCall call(std::string sql) { return {std::move(sql), ""}; }
  static CaseExpression cases(std::string branches) { return CaseExpression(std::move(branches)); }
};

namespace {

template <class... Args>
Expression written(fmt::format_string<Args...> format, Args&&... args) {
  return ExpressionFactory::expression(fmt::format(format, std::forward<Args>(args)...));
}

template <class Item>
std::string listed(const std::vector<Item>& items) {
  std::vector<std::string> texts;
  for (const auto& item : items) texts.push_back(item.sql());
  return join(texts, ", ");
}

/// The user's SQL, fit to stand between brackets.
std::string inner_sql(std::string_view text) {
  std::string on_own_line = enclosed(text);
  return text.find("--") == std::string_view::npos ? std::string(text) : on_own_line;
}

std::string branch(const Expression& condition, const Operand& value) {
  return fmt::format("WHEN {} THEN {} ", condition.sql(), value.sql());
}

std::string frame_bound(std::optional<int64_t> offset, std::string_view edge) {
  if (!offset) return fmt::format("UNBOUNDED {}", edge);
  if (*offset == 0) return "CURRENT ROW";
  return *offset < 0 ? std::to_string(*offset).substr(1) + " PRECEDING" : fmt::format("{} FOLLOWING", *offset);
}

std::string frame_sql(std::string_view unit, std::optional<int64_t> first, std::optional<int64_t> last) {
  if (first && last && *first > *last) {
    throw UsageError(fmt::format("a window's frame cannot start at {} and end at {}", *first, *last));
  }
  return fmt::format("{} BETWEEN {} AND {}", unit, frame_bound(first, "PRECEDING"), frame_bound(last, "FOLLOWING"));
}

/// Without the default, if it is NULL, which more engines can run.
FunctionCall shifted(std::string_view function, const Expression& value, int64_t rows, const Operand& otherwise) {
  return otherwise.sql() == "NULL" ? call(function, value, rows) : call(function, value, rows, otherwise);
}

}  // namespace

Operand::Operand(const Expression& expression) : sql_(expression.sql()) {}
SelectItem::SelectItem(const Expression& expression) : sql_(expression.sql()) {}
OrderKey::OrderKey(const Expression& expression) : key_(expression.sql()) {}

OrderKey OrderKey::nulls_first() const {
  OrderKey key = *this;
  key.nulls_first_ = true;
  return key;
}

OrderKey OrderKey::nulls_last() const {
  OrderKey key = *this;
  key.nulls_first_ = false;
  return key;
}

std::string OrderKey::sql() const { return key_ + (descending_ ? " DESC" : "") + (nulls_first_ ? " NULLS FIRST" : ""); }

WindowFrame WindowFrame::rows(std::optional<int64_t> first, std::optional<int64_t> last) {
  return WindowFrame(frame_sql("ROWS", first, last));
}

WindowFrame WindowFrame::range(std::optional<int64_t> first, std::optional<int64_t> last) {
  return WindowFrame(frame_sql("RANGE", first, last));
}

Expression Expression::binary(const Operand& a, std::string_view symbol, const Operand& b) {
  return written("({} {} {})", a.sql(), symbol, b.sql());
}

Expression Expression::operator-() const { return written("(- {})", sql_); }
Expression Expression::operator!() const { return written("(NOT {})", sql_); }

Expression Expression::is_null() const { return written("({} IS NULL)", sql_); }
Expression Expression::is_not_null() const { return written("({} IS NOT NULL)", sql_); }
Expression Expression::is_distinct_from(const Operand& other) const { return binary(*this, "IS DISTINCT FROM", other); }
Expression Expression::like(const Operand& pattern) const { return binary(*this, "LIKE", pattern); }
Expression Expression::ilike(const Operand& pattern) const { return binary(*this, "ILIKE", pattern); }

Expression Expression::in(const ListOf<Operand>& values) const {
  return values.items().empty() ? lit(false) : written("({} IN ({}))", sql_, listed(values.items()));
}

Expression Expression::between(const Operand& low, const Operand& high) const {
  return written("({} BETWEEN {} AND {})", sql_, low.sql(), high.sql());
}

Expression Expression::cast(std::string_view type) const { return written("CAST({} AS {})", sql_, inner_sql(type)); }
Expression Expression::try_cast(std::string_view type) const { return written("TRY_{}", cast(type).sql()); }
Expression Expression::field(std::string_view name) const { return call("struct_extract", *this, name); }

FunctionCall Expression::sum() const { return call("sum", *this); }
FunctionCall Expression::mean() const { return call("avg", *this); }
FunctionCall Expression::min() const { return call("min", *this); }
FunctionCall Expression::max() const { return call("max", *this); }
FunctionCall Expression::count() const { return call("count", *this); }
FunctionCall Expression::count_distinct() const { return ExpressionFactory::call("count(DISTINCT " + sql_ + ")"); }
FunctionCall Expression::median() const { return call("median", *this); }
FunctionCall Expression::stddev() const { return call("stddev_samp", *this); }

SelectItem Expression::as(std::string name) const {
  detail::quoted_name(name);
  SelectItem item = *this;
  item.name_ = std::move(name);
  return item;
}

OrderKey Expression::asc() const { return *this; }
OrderKey Expression::nulls_first() const { return asc().nulls_first(); }

OrderKey Expression::desc() const {
  OrderKey key = *this;
  key.descending_ = true;
  return key;
}

FunctionCall::FunctionCall(std::string call, std::string condition)
    : Expression(condition.empty() ? call : fmt::format("{} FILTER (WHERE {})", call, condition)),
      call_(std::move(call)),
      condition_(std::move(condition)) {}

FunctionCall FunctionCall::filter(const Expression& condition) const {
  return {call_, condition_.empty() ? condition.sql() : condition_ + " AND " + condition.sql()};
}

Expression FunctionCall::over(const ListOf<SelectItem>& partition, const ListOf<OrderKey>& order,
                              const WindowFrame& frame) const {
  std::vector<std::string> clauses;
  if (!partition.items().empty()) clauses.push_back("PARTITION BY " + listed(partition.items()));
  if (!order.items().empty()) clauses.push_back("ORDER BY " + listed(order.items()));
  if (!frame.sql().empty()) clauses.push_back(frame.sql());
  return written("({} OVER ({}))", sql(), join(clauses, " "));
}

CaseExpression::CaseExpression(std::string branches)
    : Expression("(CASE " + branches + "END)"), branches_(std::move(branches)) {}

CaseExpression CaseExpression::when(const Expression& condition, const Operand& value) const {
  return CaseExpression(branches_ + branch(condition, value));
}

Expression CaseExpression::otherwise(const Operand& value) const {
  return written("(CASE {}ELSE {} END)", branches_, value.sql());
}

Expression col(std::string_view name) { return written("{}", detail::quoted_name(name)); }

Expression col(std::string_view input, std::string_view name) {
  return written("{}.{}", detail::quoted_name(input), detail::quoted_name(name));
}

Expression param(std::string_view name) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 || !std::ranges::all_of(name, fits)) {
    throw UsageError(fmt::format(
        "a parameter cannot be called \"{}\": use letters, digits and underscores, and do not start with a digit",
        printable(name)));
  }
  return written("${}", name);
}

Expression sql_expr(std::string_view text) { return written("({})", inner_sql(text)); }

Expression detail::typed_constant(const Constant& constant) {
  return constant.typed ? written("{}", constant.sql) : written("CAST({} AS {})", constant.sql, constant.type);
}

FunctionCall detail::function_call(std::string_view function, const std::vector<Operand>& arguments) {
  // These two are SQL's own forms, which quotes would hide.
  const bool is_keyword = equals_ignoring_case(function, "coalesce") || equals_ignoring_case(function, "try");
  const std::string name = is_keyword ? std::string(function) : quoted_name(function);
  return ExpressionFactory::call(name + "(" + listed(arguments) + ")");
}

CaseExpression when(const Expression& condition, const Operand& value) {
  return ExpressionFactory::cases(branch(condition, value));
}

FunctionCall count() { return ExpressionFactory::call("count(*)"); }
FunctionCall row_number() { return call("row_number"); }
FunctionCall rank() { return call("rank"); }
FunctionCall dense_rank() { return call("dense_rank"); }

FunctionCall lag(const Expression& value, int64_t rows, const Operand& otherwise) {
  return shifted("lag", value, rows, otherwise);
}

FunctionCall lead(const Expression& value, int64_t rows, const Operand& otherwise) {
  return shifted("lead", value, rows, otherwise);
}

}  // namespace dalang
