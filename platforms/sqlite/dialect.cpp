#include "dialect.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "dalang/plan/effects.h"
#include "dalang/text.h"
#include "functions/functions.h"
#include "functions/money.h"
#include "rules/rules.h"
#include "table.h"

namespace dalang::sqlite {
namespace {

std::string as_operand(const std::string& number) { return number.starts_with('-') ? "(" + number + ")" : number; }

std::string blob_literal(std::string bytes) { return "x'" + value_text(std::move(bytes), TypeId::Blob) + "'"; }

std::string real_literal(double real) {
  if (std::isnan(real)) return quote_text(kNotANumber);
  const bool is_small_integer = !std::signbit(real) && real < 0x1p53 && real == std::trunc(real);
  return is_small_integer ? fmt::format("{:.1f}", real) : fmt::format("dl_real('{}')", real);
}

/// A zero byte would end the statement.
std::string text_literal(const std::string& text) {
  constexpr std::string_view kZero("\0", 1);
  if (text.find(kZero) == std::string::npos) return quote_text(text);
  return "(" + replace_all(quote_text(text), kZero, "' || char(0) || '") + ")";
}

}  // namespace

SqliteDialect::SqliteDialect(bool zone_is_utc, bool unusual_text)
    : zone_is_utc_(zone_is_utc), unusual_text_(unusual_text) {
  kind = "sqlite";
  features.semi_join_as_in = true;
  features.ordered_aggregates = true;
  features.truths_as_numbers = true;
  features.no_limit = "-1";
  features.range_offsets = true;
  for (const auto& rules : {number_rules(), text_rules(unusual_text), date_rules(zone_is_utc)}) {
    functions.insert(functions.end(), rules.begin(), rules.end());
  }
  functions.push_back(decimal_division_rule());
  functions.push_back({"error", {TypeSet{TypeId::Text}}, "dl_error({0})"});
  aggregates = aggregate_rules();
}

Sql SqliteDialect::type_name(const Type& type) const {
  switch (form_of(type)) {
    case Form::None:
      return {};
    case Form::Integer:
      return "INTEGER";
    case Form::Real:
      return "REAL";
    case Form::Text:
      return "TEXT";
    default:
      return "BLOB";
  }
}

Sql SqliteDialect::literal(const Value& value, const Type& type) const {
  const Form form = form_of(type);
  if (form == Form::None) return {};
  if (is_null(value)) return "NULL";
  switch (form) {
    case Form::Integer:
      return as_operand(decimal_text(std::get<Int128>(value), 0));
    case Form::Wide: {
      const WideBytes bytes = wide_bytes(std::get<Int128>(value));
      return blob_literal({bytes.data(), bytes.size()});
    }
    case Form::Real: {
      const double real = std::get<double>(value);
      return real_literal(type == TypeId::Float ? static_cast<float>(real) : real);
    }
    case Form::Text:
      return text_literal(std::get<std::string>(value));
    case Form::Blob:
      return blob_literal(std::get<std::string>(value));
    default: {
      const auto& interval = std::get<Interval>(value);
      return fmt::format("dl_interval({}, {}, {})", interval.months, interval.days, interval.micros);
    }
  }
}

bool SqliteDialect::can_cast(const Type& from, const Type& to) const {
  if (!zone_is_utc_ && (from == TypeId::TimestampTz || to == TypeId::TimestampTz)) return false;
  const auto is_numeric = [](const Type& type) { return type.is_number() || type == TypeId::Boolean; };
  const auto is_temporal = [](const Type& type) { return kInstants.contains(type) || type == TypeId::Time; };
  if (from == TypeId::Text) return unusual_text_ && (is_numeric(to) || is_temporal(to));
  if (to == TypeId::Text) return from.is_floating() ? unusual_text_ : is_numeric(from) || is_temporal(from);
  if (to == TypeId::Time) return from == TypeId::Timestamp;
  return (kInstants.contains(from) && kInstants.contains(to)) || (is_numeric(from) && is_numeric(to));
}

Sql SqliteDialect::cast(const Expr& cast, const std::string& operand) const {
  const Type& from = cast.args[0]->type;
  const Type& to = cast.type;
  if (form_of(from) == Form::None || form_of(to) == Form::None) return {};
  if (from == TypeId::Null || from == to) return operand;
  if (!can_cast(from, to)) return {};
  const bool same_instant =
      kInstants.contains(from) && kInstants.contains(to) && from != TypeId::Date && to != TypeId::Date;
  if ((from == TypeId::Float && to == TypeId::Double) || same_instant) return operand;

  const bool null_on_failure = cast.as<Cast>()->null_on_failure;
  const bool only_widens = !null_on_failure && from.is_exact_number() && to.is_exact_number() &&
                           form_of(from) == Form::Integer && form_of(to) == Form::Integer &&
                           to.scale() >= from.scale() && !step_can_raise(cast);
  return only_widens ? scaled_up(operand, to.scale() - from.scale()) : cast_call(operand, from, to, null_on_failure);
}

bool SqliteDialect::compares(const Type& type) const {
  return form_of(type) != Form::None && form_of(type) != Form::Interval;
}

Sql SqliteDialect::ordered(const std::string& operand, const Type& type) const {
  if (!compares(type)) return {};
  return type == TypeId::Text && !utf8_ ? fmt::format("({} COLLATE {})", operand, kUtf8Collation) : operand;
}

std::string SqliteDialect::table(const SourceTable& table) const {
  return static_cast<const SqliteTable&>(table).from();
}

ColumnSql SqliteDialect::column(const SourceTable& source, size_t field, const std::string& alias) const {
  const auto& table = static_cast<const SqliteTable&>(source);
  const Storage& storage = table.storage[field];
  const std::string column = alias + "." + quote_name(table.fields[field].name);
  if (storage.takes_anything) return {"dl_bytes(" + column + ")"};
  // The plus drops the affinity, which would keep a join from indexing the computed column on its other side.
  std::string value = storage.always_fits
                          ? "(+" + column + ")"
                          : fmt::format("dl_read({}, {}, {})", column, type_code(table.fields[field].type),
                                        quote_text(table.label(field)));
  return {std::move(value), storage.equatable ? table.stored(field, alias) : "", storage.in_order};
}

/// An equality has one collation, and the indexes of two text columns may each need their own.
Sql SqliteDialect::stored_comparison(const Expr& comparison, const std::vector<Comparand>& operands,
                                     const std::string& exact) const {
  if (!comparison.calls("=") || !std::ranges::all_of(operands, &Comparand::table)) return {};
  const auto storage = [&](size_t side) -> const Storage& {
    return static_cast<const SqliteTable&>(*operands[side].table).storage[operands[side].field];
  };
  if (!storage(0).equatable || !storage(1).equatable || (storage(0).in_order && storage(1).in_order)) return {};
  return fmt::format("{} AND ({} = {}) AND ({} = {})", exact, storage(0).collated(operands[0].bare), operands[1].bare,
                     storage(1).collated(operands[1].bare), operands[0].bare);
}

Sql SqliteDialect::into_form(const std::string& operand, const Type& type) const {
  // Only our helper functions can compute with a wide number.
  return form_of(type) == Form::Wide ? std::nullopt : ordered(operand, type);
}

// Each of these ends in an operator, which drops the affinity and, for text, the collation.
Sql SqliteDialect::out_of_form(const std::string& column, const Type& type) const {
  switch (form_of(type)) {
    case Form::Integer:
      return "(+CAST(" + column + " AS INTEGER))";
    case Form::Real:
      return fmt::format("(CASE typeof({0}) WHEN 'integer' THEN {0} + 0.0 ELSE {0} END)", column);
    case Form::Text:
      return "(" + column + " || '')";
    case Form::Blob:
      return "(+CAST(" + column + " AS BLOB))";
    default:
      return {};
  }
}

}  // namespace dalang::sqlite
