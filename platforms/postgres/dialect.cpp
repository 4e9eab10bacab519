#include "dialect.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/text.h"
#include "money.h"
#include "rules.h"
#include "wire.h"

namespace dalang::postgres {

std::string interval_text(const Interval& interval) {
  // Older servers take no more than 32 bits of microseconds as a number.
  const Int128 micros = interval.micros < 0 ? -Int128{interval.micros} : interval.micros;
  const Int128 seconds = micros / kMicrosPerSecond;
  return fmt::format("{:+} months {:+} days {}{}:{:02}:{:02}.{:06}", interval.months, interval.days,
                     interval.micros < 0 ? '-' : '+', seconds / 3600, seconds / 60 % 60, seconds % 60,
                     micros % kMicrosPerSecond);
}

/// Whether values of the type are text, or lists of text, and so have a collation.
bool is_collated(const Type& type) {
  const Type& scalar = type.id() == TypeId::List ? type.children()[0] : type;
  return scalar == TypeId::Text || scalar == TypeId::Json || scalar.id() == TypeId::Enum;
}

bool can_hold_text(std::string_view text, const Server& server) {
  return text.find('\0') == std::string_view::npos &&
         (server.is_utf8 || std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }));
}

PostgresDialect::PostgresDialect(const Source& source, const Server& server) : source_(source), server_(server) {
  kind = "postgres";
  features = {.scalar_subqueries = true,
              .full_join_needs_equality = true,
              .grouping_sets = true,
              .intersect_all = true,
              .ordered_aggregates = true,
              .range_offsets = true};
  functions = number_rules(source);
  add(functions, text_rules(source, server));
  add(functions, pattern_rules(source, server));
  add(functions, date_rules(source));
  functions.push_back(decimal_division_rule());
  aggregates = aggregate_rules(source, server);
}

Sql PostgresDialect::type_name(const Type& type) const { return wire_name(type); }

Sql PostgresDialect::literal(const Value& value, const Type& type) const {
  const Sql name = wire_name(type);
  if (!name) return std::nullopt;
  if (is_null(value)) return "NULL::" + *name;
  if (type.is_nested()) return std::nullopt;

  std::string text = value_text(value, type);
  if (type == TypeId::Boolean) return text + "::bool";
  if (type.is_exact_number()) return (text[0] == '-' ? "(" + text + ")" : text) + "::" + *name;
  if (type == TypeId::Blob) text = "\\x" + text;
  if (const auto* interval = std::get_if<Interval>(&value)) text = interval_text(*interval);
  const auto* number = std::get_if<Int128>(&value);
  if (number != nullptr && !is_in_calendar(static_cast<int64_t>(*number), type)) return std::nullopt;
  if (!can_hold_text(text, server_)) return std::nullopt;
  return quote_text(text) + "::" + *name;
}

Sql PostgresDialect::cast(const Expr& cast, const std::string& operand) const {
  return write_cast(cast, operand, source_);
}

// To the server, a month less a day equals 29 days.
bool PostgresDialect::compares(const Type& type) const {
  return wire_type(type) != nullptr && type != TypeId::Interval;
}

Sql PostgresDialect::ordered(const std::string& operand, const Type& type) const {
  if (type == TypeId::Interval) return ordered_interval(operand, source_);
  if (!compares(type)) return std::nullopt;
  if (type == TypeId::Text || type == TypeId::Json) {
    // A varchar argument of a DISTINCT aggregate would be cast, and then no longer match the key of its ORDER BY.
    return server_.is_utf8 ? Sql("(" + operand + "::text COLLATE \"C\")") : std::nullopt;
  }
  if (type.id() != TypeId::Enum) return operand;
  std::vector<std::string> labels;
  for (const auto& label : type.names()) {
    if (!can_hold_text(label, server_)) return std::nullopt;
    labels.push_back(quote_text(label));
  }
  return fmt::format("array_position(ARRAY[{}]::text[], {}::text)", join(labels, ", "), operand);
}

// Arrays are equal when their NULLs are in the same places. An array of a NULL list would be that of an empty one.
Sql PostgresDialect::null_safe_key(const std::string& operand, const Type& type) const {
  if (!compares(type) || type.is_nested()) return std::nullopt;
  return fmt::format("ARRAY[{}::{}]", operand, wire_name(type).value());
}

// The server expects nearly all rows to pass a test for NULL.
std::string PostgresDialect::recheck(const std::string& condition) const {
  return "(nullif(" + condition + ", false) IS NOT NULL)";
}

std::string PostgresDialect::unfolded(const std::string& constant) const { return "(SELECT " + constant + ")"; }

std::string PostgresDialect::output(const std::string& operand, const Type& type) const {
  // Only an integer can be in another binary form than its wire type's.
  return type.is_integer() ? operand + "::" + wire_name(type).value() : operand;
}

Sql PostgresDialect::into_form(const std::string& operand, const Type& type) const {
  const Sql name = wire_name(type);
  // An enum would sort by its labels' text, and intervals compare otherwise.
  const Type& scalar = type.id() == TypeId::List ? type.children()[0] : type;
  if (!name || scalar.id() == TypeId::Enum || !compares(scalar) || !ordered(operand, scalar)) return std::nullopt;
  return "(" + operand + "::" + *name + (is_collated(type) ? " COLLATE \"C\")" : ")");
}

Sql PostgresDialect::out_of_form(const std::string& column, const Type& type) const {
  const Sql name = wire_name(type);
  if (!name) return std::nullopt;
  if (type.id() == TypeId::Decimal) return fmt::format("{}::numeric({}, {})", column, type.width(), type.scale());
  if (type.is_integer() && *name == "numeric") return column + "::numeric(39, 0)";
  return "(" + column + "::" + *name + (is_collated(type) ? " COLLATE \"default\")" : ")");
}

}  // namespace dalang::postgres
