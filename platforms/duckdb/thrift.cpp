#include "thrift.h"

namespace dalang::duck {

int64_t ThriftReader::integer() {
  require(kind_ == I16 || kind_ == I32 || kind_ == I64);
  return zigzag();
}

std::string_view ThriftReader::binary() {
  require(kind_ == Binary);
  return take(varint());
}

void ThriftReader::require(bool condition) {
  if (!condition) throw DataError("malformed Parquet metadata");
}

void ThriftReader::enter(bool expected) {
  constexpr int kMaxDepth = 32;
  require(expected && ++depth_ <= kMaxDepth);
}

void ThriftReader::skip() {
  switch (kind_) {
    case True:
    case False:
    case Byte:
      take(1);
      break;
    case Double:
      take(sizeof(double));
      break;
    case Binary:
      binary();
      break;
    case List:
    case Set:
      items([] {});
      break;
    case Struct:
      fields([](int64_t) {});
      break;
    default:
      integer();  // Parquet has no maps, so all else is an integer or an error.
  }
}

std::string_view ThriftReader::take(uint64_t count) {
  require(count <= rest_.size());
  const std::string_view bytes(rest_.data(), count);
  rest_.remove_prefix(count);
  return bytes;
}

uint64_t ThriftReader::varint() {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    require(shift < 64);
    const uint8_t next = byte();
    number |= uint64_t{next & 0x7FU} << shift;
    if (next < 0x80) return number;
  }
}

int64_t ThriftReader::zigzag() {
  const uint64_t number = varint();
  return static_cast<int64_t>(number >> 1 ^ -(number & 1));
}

}  // namespace dalang::duck
