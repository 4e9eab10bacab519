#include "wire.h"

#include <map>

namespace dalang::postgres {
namespace {

constexpr WireType kInt2{"int2", 21, 1005};
constexpr WireType kInt4{"int4", 23, 1007};
constexpr WireType kInt8{"int8", 20, 1016};
constexpr WireType kNumeric{"numeric", 1700, 1231};
/// Not `text`: a char(n) column that is compared with that is converted, and loses its index and its statistics.
constexpr WireType kVarchar{"varchar", 1043, 1015};

const std::map<TypeId, WireType> kWireTypes = {
    {TypeId::Null, kInt4},
    {TypeId::Boolean, {"bool", 16, 1000}},
    {TypeId::Int8, kInt2},
    {TypeId::Int16, kInt2},
    {TypeId::Int32, kInt4},
    {TypeId::Int64, kInt8},
    {TypeId::Int128, kNumeric},
    {TypeId::UInt8, kInt2},
    {TypeId::UInt16, kInt4},
    {TypeId::UInt32, kInt8},
    {TypeId::UInt64, kNumeric},
    {TypeId::Float, {"float4", 700, 1021}},
    {TypeId::Double, {"float8", 701, 1022}},
    {TypeId::Decimal, kNumeric},
    {TypeId::Text, kVarchar},
    {TypeId::Blob, {"bytea", 17, 1001}},
    {TypeId::Date, {"date", 1082, 1182}},
    {TypeId::Time, {"time", 1083, 1183}},
    {TypeId::Timestamp, {"timestamp", 1114, 1115}},
    {TypeId::TimestampTz, {"timestamptz", 1184, 1185}},
    {TypeId::Interval, {"interval", 1186, 1187}},
    {TypeId::Uuid, {"uuid", 2950, 2951}},
    {TypeId::Json, kVarchar},
    {TypeId::Enum, kVarchar},
};

// 24 November 4714 BC, and the end of 5874897. Its timestamps end later than ours.
constexpr int64_t kFirstDay = -2'440'588;
constexpr int64_t kLastDay = 2'145'042'905;

}  // namespace

const WireType* wire_type(const Type& type) {
  const auto found = kWireTypes.find(type.id());
  return found != kWireTypes.end() ? &found->second : nullptr;
}

std::optional<std::string> wire_name(const Type& type) {
  const bool is_list = type.id() == TypeId::List;
  const WireType* scalar = wire_type(is_list ? type.children()[0] : type);
  if (scalar == nullptr) return std::nullopt;
  return std::string(scalar->name) + (is_list ? "[]" : "");
}

bool is_in_calendar(int64_t value, const Type& type) {
  switch (type.id()) {
    case TypeId::Date:
      return (value >= kFirstDay && value <= kLastDay) || value == kInfiniteDate || value == -kInfiniteDate;
    case TypeId::Timestamp:
    case TypeId::TimestampTz:
      return value >= kFirstDay * kMicrosPerDay || value == -kInfiniteTimestamp;
    default:
      return true;
  }
}

}  // namespace dalang::postgres
