#include "program/convert.h"

#include <fmt/format.h>

#include <algorithm>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang {
namespace {

/// How finely a type without a time zone tells the time, or 0 if it is no such type.
int time_precision(const Type& type) {
  using enum TypeId;
  constexpr TypeId kCoarseToFine[] = {Date, TimestampS, TimestampMs, Timestamp, TimestampNs};
  const auto* found = std::ranges::find(kCoarseToFine, type.id());
  return found == std::end(kCoarseToFine) ? 0 : static_cast<int>(found - kCoarseToFine) + 1;
}

bool casts_safely(const Type& from, const Type& to);

/// DuckDB casts a struct by its members' names, and would make NULL of one that is missing.
bool members_cast_safely(const Type& from, const Type& to) {
  for (size_t i = 0; i < to.names().size(); ++i) {
    const auto same = [&](const std::string& name) { return equals_ignoring_case(name, to.names()[i]); };
    const size_t position = std::ranges::find_if(from.names(), same) - from.names().begin();
    if (position == from.names().size() || !casts_safely(from.children()[position], to.children()[i])) return false;
  }
  return true;
}

bool casts_safely(const Type& from, const Type& to) {
  using enum TypeId;
  if (from == to || from == Null) return true;
  if (to.is_exact_number()) return from.is_exact_number() && from.scale() <= to.scale();
  if (time_precision(to) > 0) return time_precision(from) > 0 && time_precision(from) <= time_precision(to);
  switch (to.id()) {
    case Float:
      return from.is_integer() && from.fixed_bytes() <= 2;
    case Double:
      return from.is_number();
    case Text:
      return from == Uuid || from == Json || from.id() == Enum;
    case List:
    case Array:
      return (from.id() == List || from.id() == Array) && casts_safely(from.children()[0], to.children()[0]);
    case Map:
      return from.id() == Map && std::ranges::equal(from.children(), to.children(), casts_safely);
    case Struct:
      return from.id() == Struct && members_cast_safely(from, to);
    default:
      return false;
  }
}

/// Null if that could change the value.
ExprPtr converted(const ExprPtr& value, const Type& to) {
  if (casts_safely(value->type, to)) return make_cast(value, to);
  // The clocks of C++ count in UTC, where a cast would use the job's time zone.
  const auto in_utc = [](ExprPtr time, TypeId result) {
    return make_call("timezone", result, {make_literal("UTC", TypeId::Text), std::move(time)});
  };
  if (value->type == TypeId::TimestampTz && casts_safely(TypeId::Timestamp, to)) {
    return make_cast(in_utc(value, TypeId::Timestamp), to);
  }
  if (to == TypeId::TimestampTz && casts_safely(value->type, TypeId::Timestamp)) {
    return in_utc(make_cast(value, TypeId::Timestamp), TypeId::TimestampTz);
  }
  return nullptr;
}

}  // namespace

size_t find_column(const Relation& rows, const std::string& name) {
  std::vector<std::string> names;
  std::vector<size_t> exact;
  std::vector<size_t> alike;
  for (const auto& column : rows.columns) {
    if (column.name == name) exact.push_back(names.size());
    if (equals_ignoring_case(column.name, name)) alike.push_back(names.size());
    names.push_back(column.name);
  }
  const std::vector<size_t>& found = exact.empty() ? alike : exact;
  if (found.size() == 1) return found[0];
  if (!found.empty()) {
    throw QueryError(fmt::format("an input has several columns called \"{}\". Rename them first.", printable(name)));
  }
  throw QueryError(fmt::format("there is no column \"{}\" among {}.{}", printable(name), list_columns(rows.fields()),
                               did_you_mean(name, names)));
}

std::string list_columns(const std::vector<Field>& fields) {
  std::vector<std::string> parts;
  for (const auto& field : fields) parts.push_back(printable(field.name + " " + field.type.sql()));
  return "(" + join(parts, ", ") + ")";
}

Relation convert(const Relation& rows, const std::vector<Field>& fields, bool by_name, const std::string& target,
                 ColumnFactory& columns) {
  if (!by_name && rows.columns.size() != fields.size()) {
    throw QueryError(fmt::format("{} takes {} column{}, but there {} {}: {}.", target, fields.size(),
                                 fields.size() == 1 ? "" : "s", rows.columns.size() == 1 ? "is" : "are",
                                 rows.columns.size(), list_columns(rows.fields())));
  }
  Relation result;
  std::vector<Computed> computed;
  for (const auto& field : fields) {
    const Column& from = rows.columns[by_name ? find_column(rows, field.name) : result.columns.size()];
    if (from.type == field.type) {
      result.columns.push_back({from.id, from.type, field.name});
      continue;
    }
    ExprPtr value = converted(make_ref(from), field.type);
    if (!value) {
      throw QueryError(fmt::format(
          "the column \"{}\" is {}, but {} needs {}, and converting could change its values. Cast it in SQL.",
          printable(from.name), printable(from.type.sql()), target, printable(field.type.sql())));
    }
    computed.push_back({result.columns.emplace_back(columns.make(field.name, field.type)), std::move(value)});
  }
  result.node = make_project(std::move(computed), rows.node);
  return result;
}

}  // namespace dalang
