#include "written_columns.h"

#include <fmt/format.h>

#include "dalang/text.h"
#include "types.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

using namespace type_oid;

constexpr uint32_t kFirstUserOid = 16'384;
/// A modifier of text or a numeric counts this header too.
constexpr int kHeaderBytes = 4;
constexpr int kMicroDigits = 6;

constexpr std::string_view kColumns = R"(
WITH RECURSIVE t(attnum, type, modifier, element, depth) AS (
  SELECT attnum, atttypid, atttypmod, 0::oid, 0
  FROM pg_attribute WHERE attrelid = to_regclass({0}) AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
         CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, CASE typtype WHEN 'd' THEN element ELSE typelem END,
         depth + 1
  FROM t JOIN pg_type p ON p.oid = type WHERE typtype = 'd' OR typinput = 'array_in'::regproc)
SELECT DISTINCT ON (attnum) format_type(atttypid, atttypmod), type, modifier, element, format_type(type, -1),
       format_type(type, modifier), attgenerated <> '', attidentity = 'a',
       NOT attnotnull AND attacl IS NULL AND col_description(attrelid, attnum) IS NULL AND
       NOT EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = attrelid
                   AND refobjsubid = attnum),
       attinhcount = 0 AND attgenerated = '' AND attidentity = '' AND
       NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = attrelid
                   AND objsubid = attnum AND deptype = 'i') AND
       NOT EXISTS (SELECT FROM pg_depend d WHERE refclassid = 'pg_class'::regclass AND refobjid = attrelid
                   AND refobjsubid = attnum AND NOT CASE classid
                     WHEN 'pg_class'::regclass THEN objsubid = 0
                     WHEN 'pg_constraint'::regclass
                       THEN EXISTS (SELECT FROM pg_constraint WHERE oid = d.objid AND contype <> 'f')
                     WHEN 'pg_attrdef'::regclass
                       THEN EXISTS (SELECT FROM pg_attrdef WHERE oid = d.objid AND adnum = attnum)
                     ELSE classid = 'pg_statistic_ext'::regclass END)
FROM t JOIN pg_attribute USING (attnum) WHERE attrelid = to_regclass({0}) ORDER BY attnum, depth DESC)";

bool has_precision(Int128 micros, int32_t digits) {
  return digits < 0 || digits >= kMicroDigits || micros % power_of_ten(kMicroDigits - digits) == 0;
}

/// The modifier has the precision in its lower half, and a bit for each field in its upper.
bool keeps_interval(const Interval& interval, int32_t modifier) {
  enum : uint8_t { kMonth = 1, kDay = 3, kHour = 10, kMinute = 11, kSecond = 12 };
  const auto has = [&](int field) { return (modifier >> 16 >> field & 1) != 0; };
  if (modifier < 0) return true;
  if (has(kSecond)) return has_precision(interval.micros, modifier & 0xffff);
  if (has(kMinute)) return interval.micros % (60 * kMicrosPerSecond) == 0;
  if (has(kHour)) return interval.micros % (3600 * kMicrosPerSecond) == 0;
  if (interval.micros != 0) return false;
  return has(kDay) || (interval.days == 0 && (has(kMonth) || interval.months % 12 == 0));
}

bool keeps_numeric(Int128 unscaled, int scale) {
  if (scale >= 0 || unscaled == 0) return true;
  return -scale <= Type::kMaxDecimalWidth && unscaled % power_of_ten(-scale) == 0;
}

bool keeps_text(std::string_view text, const WrittenColumn& column) {
  if (text.find('\0') != std::string_view::npos) return false;
  if (column.scalar == kChar) return text.size() <= 1;
  if (column.scalar == kName) return text.size() <= kMaxNameBytes;
  if (column.scalar == kPadded && text.ends_with(' ')) return false;
  const auto most = column.most_characters();
  return !most || text.size() <= *most || utf8_length(text) <= *most;
}

bool surely_keeps_text(const ColumnView& values, int64_t rows, const WrittenColumn& column) {
  if (column.scalar == kChar || column.scalar == kName) return false;
  const std::string_view last = values.bytes(rows - 1);
  const std::string_view all(values.bytes(0).data(), last.data() + last.size());
  if (all.find('\0') != std::string_view::npos) return false;
  if (column.scalar != kPadded && column.modifier < 0) return true;
  const size_t most = column.most_characters().value_or(all.size());
  for (int64_t row = 0; row < rows; ++row) {
    const std::string_view text = values.bytes(row);
    if (text.size() > most || (column.scalar == kPadded && text.ends_with(' '))) return false;
  }
  return true;
}

template <class T>
bool are_in_calendar(const ColumnView& values, int64_t rows, const Type& type) {
  T least = 0;
  T most = 0;
  for (int64_t row = 0; row < rows; ++row) {
    least = std::min(least, values.get<T>(row));
    most = std::max(most, values.get<T>(row));
  }
  // Beside an infinity there may be a value that is not.
  constexpr T kInfinity = std::numeric_limits<T>::max();
  return least > -kInfinity && most < kInfinity && is_in_calendar(least, type) && is_in_calendar(most, type);
}

}  // namespace

WrittenColumn WrittenColumn::made_for(const Type& type, size_t length) {
  const Type& scalar = innermost(type);
  WrittenColumn column{.scalar = wire_type(scalar)->oid, .scalar_name = std::string(wire_type(scalar)->name)};
  if (scalar == TypeId::Text) column = {.scalar = kText, .scalar_name = "text"};
  if (scalar == TypeId::Json) column = {.scalar = kJson, .scalar_name = "json"};
  column.sized_name = column.scalar_name;
  if (scalar.id() == TypeId::Decimal) {
    column.modifier = (scalar.width() << 16 | scalar.scale()) + kHeaderBytes;
    column.sized_name = fmt::format("numeric({},{})", scalar.width(), scalar.scale());
  }
  if (length > 0) {
    column = {.scalar = kVarchar,
              .modifier = static_cast<int32_t>(length) + kHeaderBytes,
              .scalar_name = "character varying",
              .sized_name = fmt::format("character varying({})", length)};
  }
  column.declaration = column.sized_name + (type.is_nested() ? "[]" : "");
  if (type.is_nested()) column.element = column.scalar;
  return column;
}

std::optional<size_t> WrittenColumn::most_characters() const {
  if ((scalar != kPadded && scalar != kVarchar) || modifier < kHeaderBytes) return std::nullopt;
  return modifier - kHeaderBytes;
}

std::optional<int> WrittenColumn::declared_scale() const {
  if (scalar != kNumeric || modifier < kHeaderBytes) return std::nullopt;
  return (((modifier - kHeaderBytes) & 0x7ff) ^ 0x400) - 0x400;
}

int WrittenColumn::least_scale(const Type& from, const Type& to) const {
  if (scalar != kNumeric || declared_scale()) return to.scale();
  return from.scale() < to.scale() ? from.scale() : 0;
}

bool WrittenColumn::keeps(const Value& value, const Type& type) const {
  switch (type.id()) {
    case TypeId::Text:
    case TypeId::Json:
      return keeps_text(std::get<std::string>(value), *this);
    case TypeId::Decimal:
      return keeps_numeric(std::get<Int128>(value), declared_scale().value_or(0));
    case TypeId::Interval:
      return keeps_interval(std::get<Interval>(value), modifier);
    case TypeId::Date:
    case TypeId::Time:
    case TypeId::Timestamp:
    case TypeId::TimestampTz: {
      const auto ticks = static_cast<int64_t>(std::get<Int128>(value));
      return is_in_calendar(ticks, type) && (std::abs(ticks) == kInfiniteTimestamp || has_precision(ticks, modifier));
    }
    default:
      return true;
  }
}

bool WrittenColumn::surely_keeps(const ColumnView& values, int64_t rows, const Type& type) const {
  switch (type.id()) {
    case TypeId::Text:
    case TypeId::Json:
      return rows == 0 || surely_keeps_text(values, rows, *this);
    case TypeId::Decimal:
      return declared_scale().value_or(0) >= 0;
    case TypeId::Date:
      return are_in_calendar<int32_t>(values, rows, type);
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return (modifier < 0 || modifier >= kMicroDigits) && are_in_calendar<int64_t>(values, rows, type);
    default:
      return modifier < 0 && !type.is_nested();
  }
}

// A column may be read as another type than its own.
bool WrittenColumn::is_native(const Type& type) const {
  if (type.is_nested() != (element != 0)) return false;
  const Type& own = innermost(type);
  if (own == TypeId::Text) return scalar == kText || scalar == kPadded || scalar == kVarchar;
  return scalar == wire_type(own)->oid;
}

bool WrittenColumn::needs_server_check(const Type& type) const {
  return !is_native(type) && (scalar == kMoney || (modifier >= 0 && scalar < kFirstUserOid));
}

bool WrittenColumn::takes_binary(const Type& type) const {
  if (list_depth(type) > 1) return false;
  const Type& own = innermost(type);
  return is_native(type) || own.id() == TypeId::Enum || type == TypeId::Json ||
         (own == TypeId::Json && scalar == kJson);
}

std::string written_columns_sql(const std::string& table) { return fmt::format(kColumns, quote_text(table)); }

std::vector<WrittenColumn> read_written_columns(const Result& rows) {
  std::vector<WrittenColumn> columns;
  columns.reserve(rows.rows());
  for (int row = 0; row < rows.rows(); ++row) {
    columns.push_back({.declaration = std::string(rows.bytes(row, 0)),
                       .scalar = static_cast<uint32_t>(rows.integer(row, 1)),
                       .modifier = static_cast<int32_t>(rows.integer(row, 2)),
                       .element = static_cast<uint32_t>(rows.integer(row, 3)),
                       .scalar_name = std::string(rows.bytes(row, 4)),
                       .sized_name = std::string(rows.bytes(row, 5)),
                       .is_generated = rows.flag(row, 6),
                       .is_always_identity = rows.flag(row, 7),
                       .is_bare = rows.flag(row, 8) && rows.flag(row, 9),
                       .may_be_retyped = rows.flag(row, 9)});
  }
  return columns;
}

}  // namespace dalang::postgres
