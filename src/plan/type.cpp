#include "dalang/plan/type.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "dalang/text.h"

namespace dalang {

struct Type::Detail {
  std::vector<Type> children;
  std::vector<std::string> names;
  size_t size = 0;
  bool operator==(const Detail&) const = default;
};

namespace {

struct Scalar {
  TypeId id;
  std::string_view name;
  int bytes;
};

constexpr auto kScalars = std::to_array<Scalar>({
    {TypeId::Null, "NULL", 0},
    {TypeId::Boolean, "BOOLEAN", 0},
    {TypeId::Int8, "TINYINT", 1},
    {TypeId::Int16, "SMALLINT", 2},
    {TypeId::Int32, "INTEGER", 4},
    {TypeId::Int64, "BIGINT", 8},
    {TypeId::Int128, "HUGEINT", 16},
    {TypeId::UInt8, "UTINYINT", 1},
    {TypeId::UInt16, "USMALLINT", 2},
    {TypeId::UInt32, "UINTEGER", 4},
    {TypeId::UInt64, "UBIGINT", 8},
    {TypeId::Float, "FLOAT", 4},
    {TypeId::Double, "DOUBLE", 8},
    {TypeId::Decimal, "DECIMAL", 16},
    {TypeId::Text, "VARCHAR", 0},
    {TypeId::Blob, "BLOB", 0},
    {TypeId::Date, "DATE", 4},
    {TypeId::Time, "TIME", 8},
    {TypeId::Timestamp, "TIMESTAMP", 8},
    {TypeId::TimestampS, "TIMESTAMP_S", 8},
    {TypeId::TimestampMs, "TIMESTAMP_MS", 8},
    {TypeId::TimestampNs, "TIMESTAMP_NS", 8},
    {TypeId::TimestampTz, "TIMESTAMP WITH TIME ZONE", 8},
    {TypeId::Interval, "INTERVAL", 16},
    {TypeId::Uuid, "UUID", 0},
    {TypeId::Json, "JSON", 0},
});
static_assert(kScalars.size() == static_cast<size_t>(TypeId::Enum), "kScalars is indexed by TypeId");

}  // namespace

Type::Type(TypeId id, Detail detail) : id_(id), detail_(std::make_shared<const Detail>(std::move(detail))) {}

Type Type::decimal(int width, int scale) {
  Type type(TypeId::Decimal);
  type.width_ = static_cast<uint8_t>(width);
  type.scale_ = static_cast<uint8_t>(scale);
  return type;
}

Type Type::list(Type element) { return {TypeId::List, {{std::move(element)}, {}}}; }
Type Type::array(Type element, size_t size) { return {TypeId::Array, {{std::move(element)}, {}, size}}; }
Type Type::map(Type key, Type value) { return {TypeId::Map, {{std::move(key), std::move(value)}, {}}}; }
Type Type::enumeration(std::vector<std::string> labels) { return {TypeId::Enum, {{}, std::move(labels)}}; }
Type Type::other(std::string name) { return {TypeId::Other, {{}, {std::move(name)}}}; }

Type Type::structure(std::vector<std::string> names, std::vector<Type> members) {
  return {TypeId::Struct, {std::move(members), std::move(names)}};
}

const std::vector<Type>& Type::children() const {
  static const std::vector<Type> none;
  return detail_ ? detail_->children : none;
}

const std::vector<std::string>& Type::names() const {
  static const std::vector<std::string> none;
  return detail_ ? detail_->names : none;
}

size_t Type::array_size() const { return detail_ ? detail_->size : 0; }

Type Type::carrier() const {
  if (id_ == TypeId::Uuid || id_ == TypeId::Json || id_ == TypeId::Enum || id_ == TypeId::Other) return TypeId::Text;
  if (id_ == TypeId::Null) return TypeId::Int32;
  if (!is_nested()) return *this;
  Detail detail = *detail_;
  for (auto& child : detail.children) child = child.carrier();
  return {id_, std::move(detail)};
}

int Type::fixed_bytes() const { return id_ < TypeId::Enum ? kScalars[static_cast<size_t>(id_)].bytes : 0; }

std::string Type::sql() const {
  std::vector<std::string> parts;
  switch (id_) {
    case TypeId::Null:
      return "\"NULL\"";
    case TypeId::Decimal:
      return fmt::format("DECIMAL({},{})", width(), scale());
    case TypeId::List:
      return children()[0].sql() + "[]";
    case TypeId::Array:
      return fmt::format("{}[{}]", children()[0].sql(), array_size());
    case TypeId::Map:
      return fmt::format("MAP({}, {})", children()[0].sql(), children()[1].sql());
    case TypeId::Struct:
      for (size_t i = 0; i < names().size(); ++i) parts.push_back(quote_name(names()[i]) + " " + children()[i].sql());
      return "STRUCT(" + join(parts, ", ") + ")";
    case TypeId::Enum:
      for (const auto& label : names()) parts.push_back(quote_text(label));
      return "ENUM(" + join(parts, ", ") + ")";
    case TypeId::Other:
      return names()[0];
    default:
      return std::string(kScalars[static_cast<size_t>(id_)].name);
  }
}

bool Type::operator==(const Type& other) const {
  return id_ == other.id_ && width_ == other.width_ && scale_ == other.scale_ &&
         (detail_ == other.detail_ || (detail_ && other.detail_ && *detail_ == *other.detail_));
}

Type type_from_name(const std::string& name) {
  const auto* found = std::ranges::find(kScalars, name, &Scalar::name);
  return found != kScalars.end() ? Type(found->id) : Type::other(name);
}

}  // namespace dalang
