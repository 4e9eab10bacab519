// The calendar, over days and microseconds since 1970. An infinite date stays so when moved, and has no parts.
#pragma once

#include "functions.h"

namespace dalang::sqlite {

constexpr int64_t kMicrosPerMillisecond = 1000;
constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;

constexpr int64_t floor_remainder(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }

inline bool is_infinite_date(int64_t days) { return days == kInfiniteDate || days == -kInfiniteDate; }
inline bool is_infinite_instant(int64_t micros) {
  return micros == kInfiniteTimestamp || micros == -kInfiniteTimestamp;
}

}  // namespace dalang::sqlite
