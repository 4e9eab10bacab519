#include "dialect.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dalang/plan/effects.h"
#include "dalang/sqlgen/writer.h"
#include "dalang/text.h"
#include "table.h"

namespace dalang::adbc {
namespace {

/// As `exact_types` calls it.
std::string family_of(const Type& type) {
  if (type.is_integer()) return "integer";
  static const std::map<TypeId, std::string> kFamilies = {{TypeId::Decimal, "decimal"},
                                                          {TypeId::Double, "double"},
                                                          {TypeId::Text, "text"},
                                                          {TypeId::Date, "date"},
                                                          {TypeId::Timestamp, "timestamp"}};
  const auto family = kFamilies.find(type.id());
  return family != kFamilies.end() ? family->second : "";
}

bool is_operand(const ExprPtr& expr) {
  return expr->as<Call>() == nullptr && std::ranges::all_of(expr->args, is_operand);
}

/// Many engines have conditions but no truth values, so none may be an operand.
bool is_condition(const ExprPtr& expr) {
  if (expr->calls("and") || expr->calls("or") || expr->calls("not"))
    return std::ranges::all_of(expr->args, is_condition);
  const bool compares = is_comparison(*expr) && !expr->calls("is_distinct") && !expr->calls("is_not_distinct");
  constexpr size_t kLongestList = 1000;
  const bool tests = expr->calls("is_null") || expr->calls("is_not_null") || expr->calls("in");
  return (compares || tests) && expr->args.size() <= kLongestList && std::ranges::all_of(expr->args, is_operand);
}

bool are_conditions(const Exprs& exprs) { return std::ranges::all_of(exprs, is_condition); }

/// The word of `exact_operators` that the operator needs, which is empty if it needs none. Nothing if it has no plain
/// form.
std::optional<std::string> needed_word(const Node& node) {
  const auto word_if = [](bool is_plain, const char* word) {
    return is_plain ? std::optional<std::string>(word) : std::nullopt;
  };
  const auto is_column = [](const ExprPtr& expr) { return expr->as<ColumnRef>() != nullptr; };
  return std::visit(
      Overloaded{
          [&](const Scan& op) { return word_if(are_conditions(op.filters), op.filters.empty() ? "" : "filter"); },
          [&](const Filter& op) { return word_if(are_conditions(op.predicates), "filter"); },
          [&](const Project& op) { return word_if(std::ranges::all_of(op.computed, is_operand, &Computed::expr), ""); },
          [&](const Limit& op) { return word_if(op.count.has_value(), "limit"); },
          [&](const Sort& op) {
            return word_if((!op.limit || op.limit->count) && std::ranges::all_of(op.keys, is_column, &SortKey::expr),
                           "sort");
          },
          [&](const Join& op) {
            const bool is_plain = op.kind == JoinKind::Inner || op.kind == JoinKind::Left ||
                                  op.kind == JoinKind::Semi || op.kind == JoinKind::Anti;
            return word_if(is_plain && !op.conditions.empty() && are_conditions(op.conditions), "join");
          },
          [&](const Aggregate& op) {
            const auto is_plain = [](const AggregateCall& call) {
              return !call.filter && std::ranges::all_of(call.args, is_operand);
            };
            return word_if(op.sets.empty() && op.groupings.empty() && std::ranges::all_of(op.calls, is_plain) &&
                               std::ranges::all_of(op.groups, is_column, &Computed::expr),
                           "aggregate");
          },
          [&](const SetOperation& op) { return word_if(op.kind == SetOperation::Kind::Union, "union"); },
          [&](const auto&) { return word_if(false, ""); },
      },
      node.op);
}

/// The columns at or below a node that their database has in another type.
ColumnSet foreign_columns(const NodePtr& root) {
  ColumnSet ids;
  for (const NodePtr& node : post_order(root)) {
    const auto* scan = node->as<Scan>();
    const auto* table = scan != nullptr ? dynamic_cast<const AdbcTable*>(scan->table.get()) : nullptr;
    for (size_t i = 0; table != nullptr && i < scan->columns.size(); ++i) {
      if (table->foreign.contains(scan->fields[i])) ids.insert(scan->columns[i].id);
    }
  }
  return ids;
}

}  // namespace

AdbcDialect::AdbcDialect(const Source& source) : source_(source) {
  kind = kKind;
  features.truths_as_numbers = true;
  features.having_as_subquery = true;
  const auto on_exact = [this](const char* form) {
    return [this, form](const CallSite& call) { return compares(call.args[0]->type) ? Sql(form) : std::nullopt; };
  };
  const TypeSet numbers{TypeId::Int8, TypeId::Int16, TypeId::Int32, TypeId::Int64, TypeId::Decimal, TypeId::Double};
  aggregates = {{"count", {}, "count{[}*{]}"},
                {"count", {TypeSet::any()}, on_exact("count{[}{0}{]}")},
                {"sum", {numbers}, on_exact("sum{[}{0}{]}")},
                {"min", {TypeSet::any()}, on_exact("min{[}{0}{]}")},
                {"max", {TypeSet::any()}, on_exact("max{[}{0}{]}")}};
}

std::optional<std::string> AdbcDialect::refusal(const NodePtr& node) const {
  const auto word = needed_word(*node);
  if (!word) return "this has no form that all SQL engines share";
  const bool limits = node->is<Sort>() && node->as<Sort>()->limit;
  for (const std::string& needed : {*word, std::string(limits ? "limit" : "")}) {
    if (!needed.empty() && !source_.exact_operators.contains(needed)) {
      return fmt::format("{} lacks {}", source_.key("exact_operators"), needed);
    }
  }
  std::optional<std::string> reason;
  const ColumnSet foreign = foreign_columns(node);
  for_each_expr(node->op, [&](const ExprPtr& expr) {
    if (uses_any(*expr, foreign)) reason = "it has one of the columns in another type";
    // Even a test for NULL is not safe on all types: to some engines, the empty string is NULL.
    any_part(*expr, [&](const Expr& part) {
      if (part.as<Call>() != nullptr || compares(part.type)) return false;
      const std::string family = family_of(part.type);
      reason = family.empty() ? "it is given nothing to do with " + part.type.sql()
                              : fmt::format("{} lacks {}", source_.key("exact_types"), family);
      return true;
    });
  });
  return reason ? reason : sql_refusal(*node, *this);
}

Sql AdbcDialect::literal(const Value& value, const Type& type) const {
  if (!compares(type) || is_null(value)) return std::nullopt;
  if (const auto* real = std::get_if<double>(&value)) {
    return std::isfinite(*real) ? Sql(fmt::format("({:.16e})", *real)) : std::nullopt;
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    // To some engines a backslash escapes the next character, and some drivers take ? for a parameter anywhere.
    const auto is_odd = [](unsigned char byte) { return byte < ' ' || byte == '\\' || byte == '?'; };
    return std::ranges::none_of(*text, is_odd) ? Sql(quote_text(*text)) : std::nullopt;
  }
  const Int128 number = std::get<Int128>(value);
  // An engine may read a longer integer as a float.
  if (type.is_integer() && (number > INT64_MAX || number < -INT64_MAX)) return std::nullopt;
  if (type.is_exact_number())
    return fmt::format("{}{}{}", number < 0 ? "(" : "", decimal_text(number, type.scale()), number < 0 ? ")" : "");
  const int64_t days = floor_divide(static_cast<int64_t>(number), type == TypeId::Date ? 1 : kMicrosPerDay);
  if (days < days_from_civil({1, 1, 1}) || days > days_from_civil({9999, 12, 31})) return std::nullopt;
  return fmt::format("{} '{}'", type.sql(), value_text(value, type));
}

// Engines compare exact numbers by value, whatever their types.
Sql AdbcDialect::cast(const Expr& cast, const std::string& operand) const {
  const Type& from = cast.args[0]->type;
  const bool widens = from.is_exact_number() && cast.type.is_exact_number() && cast.type.scale() >= from.scale() &&
                      !step_can_raise(*make_cast(cast.args[0], cast.type));
  return widens ? Sql(operand) : std::nullopt;
}

bool AdbcDialect::compares(const Type& type) const { return source_.exact_types.contains(family_of(type)); }

Sql AdbcDialect::ordered(const std::string& operand, const Type& type) const {
  return compares(type) ? Sql(operand) : std::nullopt;
}

std::string AdbcDialect::table(const SourceTable& table) const { return own_table(table).place.sql(source_); }

ColumnSql AdbcDialect::column(const SourceTable& table, size_t field, const std::string& alias) const {
  return {alias + "." + adbc::quoted(source_, table.fields[field].name)};
}

std::string AdbcDialect::stored_output(const SourceTable& table, size_t field, const std::string& bare) const {
  return column(table, field, bare.substr(0, bare.find('.'))).value;
}

}  // namespace dalang::adbc
