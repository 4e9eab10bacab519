#include "columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "dalang/text.h"

namespace dalang::mysql {
namespace {

using Kind = ServerColumn::Kind;

struct Reading {
  Kind kind;
  TypeId type;
  TypeId if_unsigned = type;
};

const std::map<std::string, Reading> kReadings = {
    {"tinyint", {Kind::Integer, TypeId::Int8, TypeId::UInt8}},
    {"smallint", {Kind::Integer, TypeId::Int16, TypeId::UInt16}},
    {"mediumint", {Kind::Integer, TypeId::Int32, TypeId::UInt32}},
    {"int", {Kind::Integer, TypeId::Int32, TypeId::UInt32}},
    {"bigint", {Kind::Integer, TypeId::Int64, TypeId::UInt64}},
    {"bit", {Kind::Bit, TypeId::UInt64}},
    {"year", {Kind::Year, TypeId::Int16}},
    {"decimal", {Kind::Decimal, TypeId::Null}},
    {"float", {Kind::Real, TypeId::Float}},
    {"double", {Kind::Real, TypeId::Double}},
    {"char", {Kind::Text, TypeId::Text}},
    {"varchar", {Kind::Text, TypeId::Text}},
    {"tinytext", {Kind::Text, TypeId::Text}},
    {"text", {Kind::Text, TypeId::Text}},
    {"mediumtext", {Kind::Text, TypeId::Text}},
    {"longtext", {Kind::Text, TypeId::Text}},
    {"enum", {Kind::Label, TypeId::Text}},
    {"set", {Kind::Label, TypeId::Text}},
    {"json", {Kind::Spelled, TypeId::Json}},
    {"uuid", {Kind::Spelled, TypeId::Uuid}},
    {"inet4", {Kind::Spelled, TypeId::Text}},
    {"inet6", {Kind::Spelled, TypeId::Text}},
    {"binary", {Kind::Bytes, TypeId::Blob}},
    {"varbinary", {Kind::Bytes, TypeId::Blob}},
    {"tinyblob", {Kind::Bytes, TypeId::Blob}},
    {"blob", {Kind::Bytes, TypeId::Blob}},
    {"mediumblob", {Kind::Bytes, TypeId::Blob}},
    {"longblob", {Kind::Bytes, TypeId::Blob}},
    {"date", {Kind::Date, TypeId::Date}},
    {"datetime", {Kind::Date, TypeId::Timestamp}},
    {"timestamp", {Kind::Date, TypeId::TimestampTz}},
    {"time", {Kind::Time, TypeId::Time}},
};

/// The year 0 counts too, since the server's calendar has no leap day in it.
std::string is_zero_date(const std::string& bare) {
  return fmt::format("YEAR({0}) * MONTH({0}) * DAYOFMONTH({0}) = 0", bare);
}

Sql misfit(const ServerColumn& column, const std::string& bare) {
  if (column.kind == Kind::Date && !column.zero_is_null) return is_zero_date(bare);
  if (column.kind == Kind::Time) return bare + " NOT BETWEEN TIME'00:00:00' AND TIME'24:00:00'";
  if (column.kind == Kind::Integer && column.type == TypeId::Boolean) return bare + " NOT IN (0, 1)";
  if (column.type.id() == TypeId::Decimal && column.precision > Type::kMaxDecimalWidth) {
    return fmt::format("ABS({}) > {}", bare, decimal_text(range_of(column.type).max, column.type.scale()));
  }
  return std::nullopt;
}

}  // namespace

void classify(ServerColumn& column) {
  const auto found = kReadings.find(column.data_type);
  const Reading reading = found != kReadings.end() ? found->second : Reading{Kind::Opaque, TypeId::Blob};
  column.kind = reading.kind;
  column.type = column.is_unsigned() ? reading.if_unsigned : reading.type;
  if (column.kind == Kind::Decimal) {
    column.type = Type::decimal(std::min(column.precision, Type::kMaxDecimalWidth), column.scale.value_or(0));
  }
  if (column.declaration.starts_with("tinyint(1)") || column.declaration == "bit(1)") column.type = TypeId::Boolean;
}

bool retype(ServerColumn& column, const Type& type) {
  const bool is_whole = column.kind == Kind::Integer || column.kind == Kind::Year || column.kind == Kind::Bit;
  const auto is_moment = [](const Type& each) { return each == TypeId::Timestamp || each == TypeId::TimestampTz; };
  const bool fits = type == column.type || (type == TypeId::Int64 && is_whole && column.type != TypeId::UInt64) ||
                    (type == TypeId::Boolean && column.kind == Kind::Integer) ||
                    (type == TypeId::Double && (column.kind == Kind::Decimal || column.kind == Kind::Real)) ||
                    (is_moment(type) && is_moment(column.type));
  if (!fits && (type != TypeId::Text || column.kind == Kind::Opaque || column.kind == Kind::Bit)) return false;
  if (!fits) column.kind = Kind::Spelled;
  column.type = type;
  return true;
}

std::string plain_value(const ServerColumn& column, const std::string& bare) {
  switch (column.kind) {
    case Kind::Bit:
    case Kind::Year:  // It would take 24 for 2024.
      return fmt::format("CAST({} AS {})", bare, column.type == TypeId::UInt64 ? "UNSIGNED" : "SIGNED");
    case Kind::Decimal:
    case Kind::Real:  // With declared places, it would be compared to just those.
      return column.type.is_floating() && column.declaration != "double" ? "CAST(" + bare + " AS DOUBLE)" : bare;
    case Kind::Text:
    case Kind::Label:
      return as_bytes(column.charset.starts_with("utf8") ? bare : as_characters(bare));
    case Kind::Spelled:
      return as_bytes(as_characters(bare));
    case Kind::Opaque:
      return as_bytes(bare);
    case Kind::Date:
      return column.zero_is_null ? fmt::format("IF({}, NULL, {})", is_zero_date(bare), bare) : bare;
    default:
      return bare;
  }
}

std::string checked_value(const ServerColumn& column, const std::string& bare) {
  const Sql test = misfit(column, bare);
  return test ? guarded(*test, plain_value(column, bare)) : plain_value(column, bare);
}

bool may_misfit(const ServerColumn& column) { return misfit(column, "").has_value(); }

Sql in_collation_of(const ServerColumn& column, const std::string& value) {
  if (column.kind != Kind::Text) return std::nullopt;
  std::string string = as_characters(value);
  if (column.charset != "utf8mb4") string = fmt::format("CONVERT({} USING {})", string, quote_name(column.charset));
  return fmt::format("({} COLLATE {})", string, quote_name(column.collation));
}

}  // namespace dalang::mysql
