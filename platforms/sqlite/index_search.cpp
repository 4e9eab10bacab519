#include "index_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dalang/text.h"
#include "stored.h"

namespace dalang::sqlite {
namespace {

constexpr TypeSet kNumbers = {TypeId::Int64, TypeId::Decimal, TypeId::Double};
constexpr TypeSet kInstants = {TypeId::Date, TypeId::Timestamp, TypeId::TimestampTz};
/// Far more than the error that a stored decimal may have.
constexpr double kRelativeMargin = 1e-12;
constexpr int kFirstValues = 1000;
constexpr int64_t kLastYear = 9999;
/// After a date, this sorts behind any time of that day.
constexpr const char* kEndOfDay = "~";

}  // namespace

bool index_has_one_class(Connection& connection, const SqliteTable& table, size_t field) {
  const auto has = [&](const char* range) {
    return connection.integer(fmt::format("SELECT 1 FROM {} AS t WHERE {} {} ORDER BY {} LIMIT 1", table.from(),
                                          table.stored(field, "t"), range, table.stored(field, "t"))) != 0;
  };
  const Type& type = table.fields[field].type;
  if (kNumbers.contains(type)) return !has(">= ''");
  return (type == TypeId::Text || kInstants.contains(type)) && !has("< ''") && !has(">= x''");
}

bool first_values_fit(Connection& connection, const SqliteTable& table, size_t field) {
  const auto& [name, type, nullable] = table.fields[field];
  const std::string sql = fmt::format("SELECT {} FROM {} LIMIT {}", quote_name(name), table.from(), kFirstValues);
  for (Statement row = connection.prepare(sql); row.step();) {
    sqlite3_value* value = row.value(0);
    if (sqlite3_value_type(value) == SQLITE_NULL) continue;
    const bool fits = type == TypeId::Text     ? stored_bytes(value, type).has_value()
                      : type == TypeId::Double ? stored_real(value).has_value()
                                               : stored_number(value, type).has_value();
    if (!fits) return false;
  }
  return true;
}

std::string RangeSearch::conditions(const Scan& scan, const std::string& alias) {
  const auto& table = static_cast<const SqliteTable&>(*scan.table);
  std::vector<std::string> bounds;
  for (ExprPtr filter : scan.filters) {
    if (!is_comparison(*filter)) continue;
    if (filter->args[0]->as<Literal>() != nullptr) filter = flip_comparison(*filter);
    const auto* ref = filter->args[0]->as<ColumnRef>();
    const auto* literal = filter->args[1]->as<Literal>();
    if (ref == nullptr || literal == nullptr || is_null(literal->value)) continue;
    const size_t field = scan.fields[std::ranges::find(scan.columns, ref->id, &Column::id) - scan.columns.begin()];
    const Type& type = table.fields[field].type;
    if (!table.storage[field].searchable || table.storage[field].equatable) continue;
    const auto add = [&](int direction) {
      const Sql stored = bound(literal->value, filter->args[1]->type, direction);
      if (!stored || (kInstants.contains(type) && !sorts_by_day(table, field))) return;
      bounds.push_back(fmt::format("({} {} {})", table.stored(field, alias), direction < 0 ? ">=" : "<=", *stored));
    };
    if (filter->calls("=") || filter->calls(">") || filter->calls(">=")) add(-1);
    if (filter->calls("=") || filter->calls("<") || filter->calls("<=")) add(1);
  }
  return join(bounds, " AND ");
}

Sql RangeSearch::bound(const Value& value, const Type& type, int direction) const {
  if (const auto* real = std::get_if<double>(&value)) {
    return std::isnan(*real) ? Sql() : dialect_.literal(value, TypeId::Double);
  }
  const Int128 number = std::get<Int128>(value);
  if (type.is_exact_number()) {
    const double real = decimal_to_double(number + direction, type.scale());
    return dialect_.literal(real + std::abs(real) * kRelativeMargin * direction, TypeId::Double);
  }
  // An offset puts a timestamp's text up to a day from its instant.
  const auto position = static_cast<int64_t>(number);
  const CivilDate date =
      civil_from_days(type == TypeId::Date ? position : floor_divide(position, kMicrosPerDay) + direction);
  if (date.year < 0 || date.year > kLastYear) return {};
  return fmt::format("'{:04}-{:02}-{:02}{}'", date.year, date.month, date.day, direction > 0 ? kEndOfDay : "");
}

/// Whether every value starts with a date, as '03/04/2024' does not. It hops through the index from day to day.
bool RangeSearch::sorts_by_day(const SqliteTable& table, size_t field) {
  if (const auto known = sorts_by_day_.find({&table, field}); known != sorts_by_day_.end()) return known->second;
  Statement next = connection_.prepare(fmt::format("SELECT {0} FROM {1} AS t WHERE {0} >= ? ORDER BY {0} LIMIT 1",
                                                   table.stored(field, "t"), table.from()));
  bool sorts = true;
  for (std::string from; sorts; next.reset()) {
    sqlite3_bind_text64(next.handle(), 1, from.c_str(), from.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
    if (!next.step()) break;
    sorts = stored_number(next.value(0), table.fields[field].type).has_value();
    from = next.text(0).substr(0, kDateLength) + kEndOfDay;
  }
  return sorts_by_day_[{&table, field}] = sorts;
}

}  // namespace dalang::sqlite
