#include "representation.h"

#include <bit>
#include <new>

#include "dalang/error.h"

namespace dalang::sqlite {
namespace {

constexpr int kMaxIntegerDigits = 18;
constexpr UInt128 kSignBit = UInt128{1} << 127;

/// Converts to big-endian, and back.
UInt128 big_endian(UInt128 number) {
  if constexpr (std::endian::native == std::endian::big) return number;
  return UInt128{__builtin_bswap64(static_cast<uint64_t>(number))} << 64 |
         __builtin_bswap64(static_cast<uint64_t>(number >> 64));
}

template <class T>
T from_blob(sqlite3_value* value) {
  const std::string_view bytes = blob_of(value);
  if (bytes.size() != sizeof(T)) throw InternalError("a value in SQLite does not have the form of its type");
  T result;
  std::memcpy(&result, bytes.data(), sizeof result);
  return result;
}

std::string_view bytes_at(const void* data, sqlite3_value* value) {
  const auto size = static_cast<size_t>(sqlite3_value_bytes(value));
  if (size == 0) return "";
  if (data == nullptr) throw std::bad_alloc();
  return {static_cast<const char*>(data), size};
}

}  // namespace

Form form_of(const Type& type) {
  switch (type.id()) {
    case TypeId::Null:
    case TypeId::Boolean:
    case TypeId::Int8:
    case TypeId::Int16:
    case TypeId::Int32:
    case TypeId::Int64:
    case TypeId::UInt8:
    case TypeId::UInt16:
    case TypeId::UInt32:
    case TypeId::Date:
    case TypeId::Time:
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return Form::Integer;
    case TypeId::Int128:
    case TypeId::UInt64:
      return Form::Wide;
    case TypeId::Decimal:
      return type.width() <= kMaxIntegerDigits ? Form::Integer : Form::Wide;
    case TypeId::Float:
    case TypeId::Double:
      return Form::Real;
    case TypeId::Text:
      return Form::Text;
    case TypeId::Blob:
      return Form::Blob;
    case TypeId::Interval:
      return Form::Interval;
    default:
      return Form::None;
  }
}

WideBytes wide_bytes(Int128 number) {
  return std::bit_cast<WideBytes>(big_endian(static_cast<UInt128>(number) ^ kSignBit));
}

Int128 number_of(sqlite3_value* value) {
  if (sqlite3_value_type(value) == SQLITE_INTEGER) return sqlite3_value_int64(value);
  return static_cast<Int128>(big_endian(from_blob<UInt128>(value)) ^ kSignBit);
}

double real_of(sqlite3_value* value) {
  return sqlite3_value_type(value) == SQLITE_TEXT ? std::numeric_limits<double>::quiet_NaN()
                                                  : sqlite3_value_double(value);
}

std::string_view text_of(sqlite3_value* value) { return bytes_at(sqlite3_value_text(value), value); }
std::string_view blob_of(sqlite3_value* value) { return bytes_at(sqlite3_value_blob(value), value); }
Interval interval_of(sqlite3_value* value) { return from_blob<Interval>(value); }

}  // namespace dalang::sqlite
