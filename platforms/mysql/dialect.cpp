#include "dialect.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "rules.h"
#include "table.h"

namespace dalang::mysql {
namespace {

using Kind = ServerColumn::Kind;

const ServerColumn* column_of(const Comparand& operand) {
  return operand.table != nullptr ? &own_table(*operand.table).columns[operand.field] : nullptr;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

std::string compared(const Expr& comparison, const std::vector<std::string>& operands) {
  if (comparison.calls("in")) {
    return fmt::format("{} IN ({})", operands[0], join({operands.begin() + 1, operands.end()}, ", "));
  }
  return fmt::format("{} {} {}", operands[0], comparison.as<Call>()->function, operands[1]);
}

/// Equal bytes are equal under every collation, so the column's own equality keeps all the rows that are wanted.
Sql text_search(const Expr& comparison, const std::vector<Comparand>& operands, size_t side) {
  const ServerColumn* column = column_of(operands[side]);
  if (column == nullptr || column->kind != Kind::Text) return std::nullopt;
  std::vector<std::string> texts;
  bool joins = false;
  for (size_t i = 0; i < operands.size(); ++i) {
    const ServerColumn* other = column_of(operands[i]);
    const auto* constant = comparison.args[i]->constant<std::string>();
    joins |= i != side && comparison.args[i]->as<Literal>() == nullptr;
    // The server warns of a character that the column's set lacks.
    if (constant != nullptr && column->charset != "utf8mb4" && !is_ascii(*constant)) return std::nullopt;
    const bool is_alike = other != nullptr && other->kind == Kind::Text && other->collation == column->collation;
    texts.push_back(is_alike ? operands[i].bare : in_collation_of(*column, operands[i].value).value());
  }
  // A join can hash only a bare column.
  const bool helps = column->is_indexed || (joins && column->charset == "utf8mb4");
  return helps ? Sql(compared(comparison, texts)) : std::nullopt;
}

/// A date or a flag is its stored value, wherever it has one.
Sql unchecked_search(const Expr& comparison, const std::vector<Comparand>& operands) {
  std::vector<std::string> texts;
  bool differs = false;
  for (const Comparand& operand : operands) {
    const ServerColumn* column = column_of(operand);
    const bool is_bare = column != nullptr && (column->kind == Kind::Date || plain_value(*column, "") == "");
    texts.push_back(is_bare ? operand.bare : operand.value);
    differs |= texts.back() != operand.value && column->is_indexed;
  }
  return differs ? Sql(compared(comparison, texts)) : std::nullopt;
}

/// The start of every text that passes the filter, as far as it is letters and digits.
std::string required_prefix(const Expr& filter) {
  const auto* text =
      filter.calls("like") || filter.calls("starts_with") ? filter.args[1]->constant<std::string>() : nullptr;
  if (text == nullptr) return {};
  const auto is_plain = [](unsigned char c) { return c < 0x80 && std::isalnum(c) != 0; };
  return {text->begin(), std::ranges::find_if_not(*text, is_plain)};
}

/// Under some others, two letters sort as one, and an index misses rows that start with the first.
bool sorts_by_letters(const std::string& collation) {
  return collation.ends_with("_bin") || collation.ends_with("_general_ci") || collation == "latin1_swedish_ci" ||
         collation.ends_with("_unicode_ci") || collation == "utf8mb4_0900_ai_ci" ||
         collation == "utf8mb4_uca1400_ai_ci";
}

}  // namespace

MysqlDialect::MysqlDialect(const Source& source) : in_utc_(source.in_utc) {
  kind = kKind;
  features.scalar_subqueries = true;
  features.no_limit = "9223372036854775807";
  features.nulls_are_least = true;
  features.distinct_as_arrow = true;
  features.filters_as_cases = true;
  features.values_as_unions = true;
  features.having_as_subquery = true;
  features.recomputes_shared = true;
  features.omits_default_frames = true;
  features.group_frames = false;
  features.frame_exclusion = false;
  for (const Rules& rules : {number_rules(), text_rules(), date_rules(in_utc_)}) {
    functions.insert(functions.end(), rules.begin(), rules.end());
  }
  aggregates = aggregate_rules();
}

Sql MysqlDialect::literal(const Value& value, const Type& type) const {
  // The server has no intervals. The rules for dates read this constant, and others can only ask whether it is NULL.
  if (type == TypeId::Interval) return is_null(value) ? "NULL" : "1";
  return value_literal(value, type);
}

Sql MysqlDialect::cast(const Expr& cast, const std::string& operand) const {
  return write_cast(cast, operand, in_utc_);
}

Sql MysqlDialect::ordered(const std::string& operand, const Type& type) const {
  return compares(type) ? Sql(operand) : std::nullopt;
}

std::string MysqlDialect::row_key(const std::string& operand, const Type& type) const {
  // Hashed by their bytes, the two zeros would be two groups.
  if (type.is_floating()) return "(" + operand + " + 0e0)";
  if (cast_type(type) != "BINARY" || type == TypeId::Uuid) return operand;
  return guarded(fmt::format("LENGTH({}) > {}", operand, kLongestKey), operand);
}

std::string MysqlDialect::table(const SourceTable& table) const { return own_table(table).from; }

ColumnSql MysqlDialect::column(const SourceTable& table, size_t field, const std::string& alias) const {
  return {checked_value(own_table(table).columns[field], alias + "." + quote_name(table.fields[field].name))};
}

// The reader checks the value, and can name it.
std::string MysqlDialect::stored_output(const SourceTable& table, size_t field, const std::string& bare) const {
  return plain_value(own_table(table).columns[field], bare);
}

Sql MysqlDialect::stored_comparison(const Expr& comparison, const std::vector<Comparand>& operands,
                                    const std::string& exact) const {
  std::vector<std::string> searches;
  const auto add = [&](const Sql& search) {
    if (search && std::ranges::count(searches, *search) == 0) searches.push_back(*search);
  };
  if (comparison.args[0]->type != TypeId::Text) {
    add(unchecked_search(comparison, operands));
  } else if (comparison.calls("=") || comparison.calls("in")) {
    add(text_search(comparison, operands, 0));
    if (comparison.calls("=")) add(text_search(comparison, operands, 1));
  }
  return searches.empty() ? std::nullopt : Sql(fmt::format("({} AND {})", join(searches, " AND "), exact));
}

std::string MysqlDialect::prefix_searches(const Scan& scan, const std::string& alias) {
  std::vector<std::string> searches;
  for (const ExprPtr& filter : scan.filters) {
    const std::string prefix = required_prefix(*filter);
    const auto* ref = prefix.empty() ? nullptr : filter->args[0]->as<ColumnRef>();
    if (ref == nullptr) continue;
    const size_t field = scan.fields[std::ranges::find(scan.columns, ref->id, &Column::id) - scan.columns.begin()];
    const ServerColumn& column = own_table(*scan.table).columns[field];
    if (column.kind != Kind::Text || !column.is_indexed || !sorts_by_letters(column.collation)) continue;
    searches.push_back(fmt::format("{}.{} LIKE '{}%'", alias, quote_name(scan.table->fields[field].name), prefix));
  }
  return join(searches, " AND ");
}

}  // namespace dalang::mysql
