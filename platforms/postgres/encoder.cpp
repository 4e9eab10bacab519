#include "encoder.h"

#include <fmt/format.h>

#include <charconv>

#include "dalang/platform/platform.h"
#include "dalang/text.h"
#include "dialect.h"
#include "wire.h"

namespace dalang::postgres {
namespace {

using NumericDigits = std::array<uint16_t, kMostNumericBytes / sizeof(uint16_t)>;

/// Fills in the digits, the least first, and gives their number. The point is between two digits, so the least has only
/// `figures` of its four, unless that is 0.
int split_into_digits(UInt128 magnitude, int figures, NumericDigits& digits) {
  constexpr std::array<uint32_t, kNumericBaseDigits> kFill{1, 1000, 100, 10};
  int count = 0;
  // Within 64 bits, a division by a constant is a multiplication.
  if (magnitude <= std::numeric_limits<uint64_t>::max() / kNumericBase) {
    for (uint64_t rest = static_cast<uint64_t>(magnitude) * kFill[figures]; rest != 0; rest /= kNumericBase) {
      digits[count++] = static_cast<uint16_t>(rest % kNumericBase);
    }
    return count;
  }
  if (figures != 0) {
    const uint32_t unit = kNumericBase / kFill[figures];
    digits[count++] = static_cast<uint16_t>(magnitude % unit * kFill[figures]);
    magnitude /= unit;
  }
  for (; magnitude != 0; magnitude /= kNumericBase) digits[count++] = static_cast<uint16_t>(magnitude % kNumericBase);
  return count;
}

void append_numeric(std::string& out, Int128 unscaled, int scale) {
  std::array<char, kMostNumericBytes> bytes{};
  out.append(bytes.data(), store_numeric(bytes.data(), unscaled, scale, scale));
}

void append_uuid(std::string& out, std::string_view text) {
  for (size_t i = 0; i + 1 < text.size(); i += 2) {
    if (text[i] == '-') ++i;
    uint8_t byte = 0;
    std::from_chars(text.data() + i, text.data() + std::min(i + 2, text.size()), byte, 16);
    append(out, byte);
  }
}

void append_bytes(std::string& out, const ArrowArray& column, int64_t row, const Type& type) {
  const ColumnView view(column);
  switch (type.id()) {
    case TypeId::Boolean:
      return append<uint8_t>(out, view.boolean(row) ? 1 : 0);
    case TypeId::Int8:
      return append<int16_t>(out, view.get<int8_t>(row));
    case TypeId::UInt8:
      return append<int16_t>(out, view.get<uint8_t>(row));
    case TypeId::Int16:
      return append(out, view.get<int16_t>(row));
    case TypeId::UInt16:
      return append<int32_t>(out, view.get<uint16_t>(row));
    case TypeId::Int32:
    case TypeId::Float:
      return append(out, view.get<int32_t>(row));
    case TypeId::UInt32:
      return append<int64_t>(out, view.get<uint32_t>(row));
    case TypeId::Int64:
    case TypeId::Double:
    case TypeId::Time:
      return append(out, view.get<int64_t>(row));
    case TypeId::UInt64:
      return append_numeric(out, view.get<uint64_t>(row), 0);
    case TypeId::Int128:
    case TypeId::Decimal:
      return append_numeric(out, view.get<Int128>(row), type.scale());
    case TypeId::Date:
      return append(out, since_2000(view.get<int32_t>(row), kEpochDays));
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return append(out, since_2000(view.get<int64_t>(row), kEpochMicros));
    case TypeId::Interval: {
      const auto interval = view.get<ArrowInterval>(row);
      append<int64_t>(out, interval.nanos / 1000);
      append(out, interval.days);
      return append(out, interval.months);
    }
    case TypeId::Uuid:
      return append_uuid(out, view.bytes(row));
    case TypeId::Text:
    case TypeId::Blob:
    case TypeId::Json:
    case TypeId::Enum:
      out += view.bytes(row);
      return;
    case TypeId::List: {
      const auto first = view.get<int32_t>(row);
      const auto end = view.get<int32_t>(row + 1);
      out += array_header(type.children()[0], end - first);
      for (int32_t i = first; i < end; ++i) append_value(out, *column.children[0], i, type.children()[0]);
      return;
    }
    default:
      throw InternalError("PostgreSQL was sent a value of type " + type.sql());
  }
}

bool can_hold(const ArrowArray& column, int64_t first, int64_t end, const Type& type, const Server& server) {
  const ColumnView view(column);
  const auto holds = [&](int64_t row) {
    switch (type.id()) {
      case TypeId::List:
        return can_hold(*column.children[0], view.get<int32_t>(row), view.get<int32_t>(row + 1), type.children()[0],
                        server);
      case TypeId::Date:
        return is_in_calendar(view.get<int32_t>(row), type);
      case TypeId::Timestamp:
      case TypeId::TimestampTz:
        return is_in_calendar(view.get<int64_t>(row), type);
      default:
        return can_hold_text(view.bytes(row), server);
    }
  };
  for (int64_t row = first; row < end; ++row) {
    if (!view.is_null(row) && !holds(row)) return false;
  }
  return true;
}

}  // namespace

size_t store_numeric(char* out, Int128 unscaled, int scale, int least_scale) {
  for (; scale > least_scale && unscaled % 10 == 0; --scale) unscaled /= 10;
  NumericDigits digits{};
  const auto magnitude = unscaled < 0 ? -static_cast<UInt128>(unscaled) : static_cast<UInt128>(unscaled);
  const int count = split_into_digits(magnitude, scale % kNumericBaseDigits, digits);
  int least = 0;
  while (least < count && digits[least] == 0) ++least;

  size_t size = 0;
  const auto put = [&](int value) {
    store(out + size, static_cast<uint16_t>(value));
    size += sizeof(uint16_t);
  };
  put(count - least);
  put(count - 1 - (scale + kNumericBaseDigits - 1) / kNumericBaseDigits);
  put(unscaled < 0 ? kNumericNegative : 0);
  put(scale);
  for (int i = count - 1; i >= least; --i) put(digits[i]);
  return size;
}

void append_value(std::string& out, const ArrowArray& column, int64_t row, const Type& type) {
  append(out, kNullLength);
  if (ColumnView(column).is_null(row)) return;
  const size_t start = out.size();
  append_bytes(out, column, row, type);
  store(out.data() + start - sizeof(int32_t), static_cast<int32_t>(out.size() - start));
}

std::string array_header(const Type& element, int64_t count) {
  std::string header;
  append<int32_t>(header, 1);  // Dimensions.
  append<int32_t>(header, 1);  // It may have NULLs.
  append(header, wire_type(element)->oid);
  append(header, static_cast<int32_t>(count));
  append<int32_t>(header, 1);  // The first subscript.
  return header;
}

const char* input_feature(const Type& type) {
  switch (type.id()) {
    case TypeId::List:
      return input_feature(type.children()[0]);
    case TypeId::Text:
    case TypeId::Json:
    case TypeId::Enum:
      return feature::kTextInputs;
    case TypeId::Date:
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return feature::kDateInputs;
    default:
      return nullptr;
  }
}

void check_values(const ArrowArray& column, int64_t rows, const Field& field, const Source& source,
                  const Server& server) {
  const char* feature = input_feature(field.type);
  if (feature == nullptr || can_hold(column, 0, rows, field.type, server)) return;
  throw Declined(source.name, feature,
                 fmt::format("source {} cannot hold a value of column {}.", quote_name(source.name),
                             printable(quote_name(field.name))));
}

}  // namespace dalang::postgres
