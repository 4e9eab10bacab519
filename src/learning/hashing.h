// Hashes that are the same in every process.
#pragma once

#include <cstdint>
#include <string_view>

namespace dalang {

uint64_t stable_hash(std::string_view bytes);

/// A hash of two values, in their order.
constexpr uint64_t hash_pair(uint64_t first, uint64_t second) {
  const auto scatter = [](uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  };
  return scatter(scatter(first + 0x9e3779b97f4a7c15) + second);
}

/// What a file may hold in place of `hash`: it says nothing of it, and differs from log to log.
uint64_t salted_hash(uint64_t salt, uint64_t hash);

}  // namespace dalang
