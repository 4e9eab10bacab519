#include "learning/hashing.h"

#include <boost/hash2/siphash.hpp>
#include <boost/hash2/xxhash.hpp>

namespace dalang {

uint64_t stable_hash(std::string_view bytes) {
  boost::hash2::xxhash_64 hash;
  hash.update(bytes.data(), bytes.size());
  return hash.result();
}

uint64_t salted_hash(uint64_t salt, uint64_t hash) {
  boost::hash2::siphash_64 keyed(salt);
  keyed.update(&hash, sizeof hash);
  return keyed.result();
}

}  // namespace dalang
