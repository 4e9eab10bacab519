#include "written_columns.h"

#include <fmt/format.h>

#include "dalang/text.h"
#include "types.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

constexpr uint32_t kChar = 18;
constexpr uint32_t kName = 19;
constexpr uint32_t kText = 25;
constexpr uint32_t kPadded = 1042;
constexpr uint32_t kVarchar = 1043;
constexpr uint32_t kJsonb = 3802;

/// A modifier of text or a numeric counts this header too.
constexpr int kHeaderBytes = 4;
constexpr int kMicroDigits = 6;

constexpr std::string_view kColumns = R"(
WITH RECURSIVE t(attnum, declaration, type, modifier, element, depth) AS (
  SELECT attnum, format_type(atttypid, atttypmod), atttypid, atttypmod, 0::oid, 0
  FROM pg_attribute WHERE attrelid = {}::regclass AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT attnum, declaration, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
         CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, CASE typtype WHEN 'd' THEN element ELSE typelem END,
         depth + 1
  FROM t JOIN pg_type p ON p.oid = type WHERE typtype = 'd' OR typinput = 'array_in'::regproc)
SELECT DISTINCT ON (attnum) declaration, type, modifier, element FROM t ORDER BY attnum, depth DESC)";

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

/// A negative scale rounds to tens, hundreds and so on.
bool keeps_numeric(Int128 unscaled, int32_t modifier) {
  const int scale = modifier < kHeaderBytes ? 0 : (((modifier - kHeaderBytes) & 0x7ff) ^ 0x400) - 0x400;
  if (scale >= 0 || unscaled == 0) return true;
  return -scale <= Type::kMaxDecimalWidth && unscaled % power_of_ten(-scale) == 0;
}

bool keeps_text(std::string_view text, uint32_t oid, int32_t modifier) {
  if (text.find('\0') != std::string_view::npos) return false;
  if (oid == kChar) return text.size() <= 1;
  if (oid == kName) return text.size() <= kMaxNameBytes;
  if (oid == kPadded && text.ends_with(' ')) return false;
  const bool is_bounded = (oid == kPadded || oid == kVarchar) && modifier >= kHeaderBytes;
  return !is_bounded || utf8_length(text) <= static_cast<size_t>(modifier - kHeaderBytes);
}

}  // namespace

bool WrittenColumn::keeps(const Value& value, const Type& type) const {
  switch (type.id()) {
    case TypeId::Text:
    case TypeId::Json:
      return keeps_text(std::get<std::string>(value), scalar, modifier);
    case TypeId::Decimal:
      return keeps_numeric(std::get<Int128>(value), modifier);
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

bool WrittenColumn::is_picky(const Type& type) const {
  return modifier >= 0 || type == TypeId::Text || type == TypeId::Json || type == TypeId::Date ||
         type == TypeId::Timestamp || type == TypeId::TimestampTz;
}

bool WrittenColumn::takes_binary(const Type& type) const {
  // A column may be read as another type than its own, whose binary form it does not have.
  const Type& element = innermost(type);
  if (list_depth(type) > 1) return false;
  if (element == TypeId::Text) return scalar == kText || scalar == kPadded || scalar == kVarchar;
  if (element == TypeId::Json) return scalar != kJsonb;
  return element.id() == TypeId::Enum || scalar == wire_type(element)->oid;
}

std::string written_columns_sql(const std::string& table) { return fmt::format(kColumns, quote_text(table)); }

std::vector<WrittenColumn> read_written_columns(const Result& rows) {
  std::vector<WrittenColumn> columns;
  columns.reserve(rows.rows());
  for (int row = 0; row < rows.rows(); ++row) {
    columns.push_back({.declaration = std::string(rows.bytes(row, 0)),
                       .scalar = static_cast<uint32_t>(rows.integer(row, 1)),
                       .modifier = static_cast<int32_t>(rows.integer(row, 2)),
                       .element = static_cast<uint32_t>(rows.integer(row, 3))});
  }
  return columns;
}

}  // namespace dalang::postgres
