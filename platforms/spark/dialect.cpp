// Every expression has exactly the held type of the plan's, so that Spark never has to coerce one.
#include "dialect.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "rules/rules.h"

namespace dalang::spark {
namespace {

std::string exact_literal(Int128 number, const Type& held) {
  static const std::map<TypeId, std::string> kSuffixes = {
      {TypeId::Int8, "Y"}, {TypeId::Int16, "S"}, {TypeId::Int32, ""}, {TypeId::Int64, "L"}};
  const std::string digits = decimal_text(number, held.scale());
  if (held.id() == TypeId::Decimal) return cast_as(digits + "BD", held);
  return number < 0 ? "(" + digits + kSuffixes.at(held.id()) + ")" : digits + kSuffixes.at(held.id());
}

bool has_part(const Type& type, const std::function<bool(const Type&)>& test) {
  return test(type) || std::ranges::any_of(type.children(), [&](const Type& child) { return has_part(child, test); });
}

/// Whether Spark's own order of the held type is DuckDB's.
bool sorts_as_held(const Type& type) {
  return !type.is_nested() && type.id() != TypeId::Enum && type.id() != TypeId::Other && type != TypeId::Interval;
}

bool is_zero(const ExprPtr& expr) { return expr->constant<double>() != nullptr && *expr->constant<double>() == 0; }

}  // namespace

SparkDialect::SparkDialect(DialectOptions options) : options_(std::move(options)) {
  kind = "spark";
  features.semi_join_keyword = features.semi_join_on_anything = true;
  features.scalar_subqueries = features.joins_subqueries = true;
  features.in_subqueries = false;
  features.intersect_all = true;
  features.unnest = true;
  features.order_in_forms = true;
  features.having_as_subquery = true;
  features.recomputes_shared = true;
  features.computed_values = false;
  features.volatile_anywhere = false;
  features.keeps_negative_zero = false;
  features.range_offsets = features.ignore_nulls = features.strict_windows = true;
  features.group_frames = features.frame_exclusion = features.window_filter = false;
  features.largest_count = std::numeric_limits<int32_t>::max();
  // Catalyst takes this for a condition by chance.
  features.fence_condition = "(spark_partition_id() >= 0)";
  features.arrival_order = "monotonically_increasing_id()";

  functions = number_rules(options_);
  add(functions, text_rules(options_));
  add(functions, pattern_rules(options_));
  add(functions, date_rules(options_));
  add(functions, interval_rules(options_));
  add(functions, nested_rules(options_));
  aggregates = aggregate_rules();
  add(aggregates, statistical_rules(options_));
}

Sql SparkDialect::type_name(const Type& type) const {
  if (has_extreme_values(type) && !allows(options_, kExtremeValues)) return std::nullopt;
  return ddl_type(type);
}

Sql SparkDialect::literal(const Value& value, const Type& type) const {
  if (is_null(value)) return cast_as("NULL", type);
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (type == TypeId::Blob) return "X'" + value_text(value, type) + "'";
    return type.carrier() == TypeId::Text && is_utf8(*text) ? Sql(spark_text(*text)) : std::nullopt;
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return type == TypeId::Double ? double_literal(*real) : cast_as(double_literal(*real), type);
  }
  if (const auto* interval = std::get_if<Interval>(&value)) {
    return fmt::format("named_struct('f0', {}, 'f1', {}, 'f2', {}L)", interval->months, interval->days,
                       interval->micros);
  }
  const Int128 number = std::get<Int128>(value);
  if (type == TypeId::Boolean) return number != 0 ? "TRUE" : "FALSE";
  if (kInstants.contains(type)) return instant_literal(static_cast<int64_t>(number), type);
  const Type held = held_type(type);
  if ((!type.is_exact_number() && type != TypeId::Time) || !range_of(held).contains(number)) return std::nullopt;
  return exact_literal(number, held);
}

Sql SparkDialect::cast(const Expr& cast, const std::string& operand) const {
  return write_cast(cast, operand, options_);
}

bool SparkDialect::compares(const Type& type) const {
  return !has_part(type, [](const Type& part) { return part == TypeId::Interval || part.id() == TypeId::Other; });
}

Sql SparkDialect::ordered(const std::string& operand, const Type& type) const {
  if (sorts_as_held(type)) return operand;
  if (type == TypeId::Interval) return normalized_interval(operand);
  if (type.id() == TypeId::Enum) {
    std::vector<std::string> labels;
    for (const auto& label : type.names()) labels.push_back(spark_text(label));
    return fmt::format("array_position(array({}), {})", join(labels, ", "), operand);
  }
  if (!type.is_nested() || type.id() == TypeId::Map) return std::nullopt;
  // Within a value, Spark takes NULL for the least and DuckDB for the greatest.
  const bool is_struct = type.id() == TypeId::Struct;
  std::vector<std::string> keys;
  for (const auto& child : type.children()) {
    const std::string part = is_struct ? member(operand, keys.size()) : "e";
    const Sql key = ordered(part, child);
    if (!key) return std::nullopt;
    keys.push_back(fmt::format("'n{0}', {1} IS NULL, 'k{0}', {2}", keys.size(), part, *key));
  }
  const std::string key = "named_struct(" + join(keys, ", ") + ")";
  return is_struct ? unless_null({operand}, key) : fmt::format("transform({}, e -> {})", operand, key);
}

Sql SparkDialect::comparison(const Expr& comparison, const std::string& left, const std::string& right) const {
  const std::string& function = comparison.as<Call>()->function;
  const std::string symbol = function == "is_distinct"       ? "IS DISTINCT FROM"
                             : function == "is_not_distinct" ? "IS NOT DISTINCT FROM"
                                                             : function;
  if (comparison.args[0]->type == TypeId::Interval && function != "in") {
    const auto normal = [&](size_t side, const std::string& operand) {
      return comparison.args[side]->calls("normalized_interval") ? operand : normalized_interval(operand);
    };
    return fmt::format("({} {} {})", normal(0, left), symbol, normal(1, right));
  }
  // Parquet's reader tells -0.0 from 0.0 when it skips rows. It is not given a condition on a sum.
  if (std::ranges::none_of(comparison.args, is_zero)) return std::nullopt;
  if (is_zero(comparison.args[0]) && function != "in") return fmt::format("({} {} ({} + 0F))", left, symbol, right);
  return fmt::format("(({} + 0F) {} {})", left, symbol, right);
}

Unnesting SparkDialect::unnesting(const std::vector<std::string>& lists, const std::string& alias) const {
  Unnesting rows{.position = alias + ".place"};
  std::vector<std::string> filled;
  for (const auto& list : lists) {
    rows.elements.push_back(alias + (lists.size() == 1 ? ".e" : fmt::format(".e.`{}`", filled.size())));
    // A bare column would give its name to its member, and a NULL list would empty the others.
    filled.push_back(fmt::format("coalesce({}, array())", list));
  }
  const std::string all = lists.size() == 1 ? lists[0] : "arrays_zip(" + join(filled, ", ") + ")";
  rows.from = fmt::format("LATERAL VIEW posexplode({}) {} AS place, e", all, alias);
  return rows;
}

// Catalyst never folds a lambda.
std::string SparkDialect::unfolded(const std::string& constant) const { return let(constant, "v"); }

std::string SparkDialect::table(const SourceTable& /*table*/) const { return "t"; }

ColumnSql SparkDialect::column(const SourceTable& /*table*/, size_t field, const std::string& alias) const {
  return {fmt::format("{}.c{}", alias, field)};
}

Sql SparkDialect::into_form(const std::string& operand, const Type& type) const {
  const bool is_plain = !has_part(type, [](const Type& part) {
    return part.id() != TypeId::List && (!sorts_as_held(part) || !natural_ddl_type(part));
  });
  return is_plain ? Sql(operand) : std::nullopt;
}

Sql SparkDialect::out_of_form(const std::string& column, const Type& type) const {
  return into_form(cast_as(column, type), type);
}

}  // namespace dalang::spark
