// PostgreSQL's binary format, and the type in which each of ours is on the server.
#pragma once

#include <bit>
#include <cstring>
#include <optional>
#include <string>

#include "dalang/plan/value.h"

namespace dalang::postgres {

struct WireType {
  std::string_view name;
  uint32_t oid;
  uint32_t array_oid;
};

/// Null if the type is nested, or the server has none for it.
const WireType* wire_type(const Type& type);
/// The name of the server's type, also for a list of scalars.
std::optional<std::string> wire_name(const Type& type);

/// The signature, the flags and the length of the extension that start a binary COPY.
constexpr std::string_view kCopyHeader{"PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0", 19};
constexpr int16_t kCopyTrailer = -1;
constexpr int32_t kNullLength = -1;

/// A numeric is a sign, and digits in base 10,000 with the exponent of the first.
constexpr int kNumericBase = 10'000;
constexpr int kNumericBaseDigits = 4;
constexpr uint16_t kNumericNegative = 0x4000;

/// The server counts from 2000, and we from 1970.
constexpr int32_t kEpochDays = 10'957;
constexpr int64_t kEpochMicros = kEpochDays * kMicrosPerDay;

/// Whether the server has this date or timestamp, or the value is of another type.
bool is_in_calendar(int64_t value, const Type& type);

template <std::integral T>
T swap_bytes(T value) {
  if constexpr (std::endian::native == std::endian::big || sizeof(T) == 1) return value;
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(value));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  if constexpr (sizeof(T) == 8) return static_cast<T>(__builtin_bswap64(value));
}

template <std::integral T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return swap_bytes(value);
}

template <std::integral T>
void store(char* bytes, T value) {
  value = swap_bytes(value);
  std::memcpy(bytes, &value, sizeof value);
}

template <std::integral T>
void append(std::string& out, T value) {
  value = swap_bytes(value);
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace dalang::postgres
