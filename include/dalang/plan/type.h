#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// The logical types. Each means what DuckDB's type of that name means.
enum class TypeId : uint8_t {
  Null,  ///< Only the literal NULL has it.
  Boolean,
  Int8,
  Int16,
  Int32,
  Int64,
  Int128,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float,
  Double,
  Decimal,
  Text,
  Blob,
  Date,
  Time,
  Timestamp,
  TimestampS,
  TimestampMs,
  TimestampNs,
  TimestampTz,
  Interval,
  Uuid,
  Json,
  Enum,
  List,
  Array,
  Struct,
  Map,
  Other,  ///< A scalar type that only DuckDB has, known by its name.
};

/// A logical type: a small immutable value.
class Type {
 public:
  static constexpr int kMaxDecimalWidth = 38;

  Type(TypeId id = TypeId::Null) : id_(id) {}  // NOLINT(google-explicit-constructor): a plain id is a type
  static Type decimal(int width, int scale);
  static Type list(Type element);
  static Type array(Type element, size_t size);
  static Type structure(std::vector<std::string> names, std::vector<Type> members);
  static Type map(Type key, Type value);
  static Type enumeration(std::vector<std::string> labels);
  static Type other(std::string name);

  TypeId id() const { return id_; }
  int width() const { return width_; }
  int scale() const { return scale_; }
  /// The element, the members, or the key and the value.
  const std::vector<Type>& children() const;
  /// The members' names, or an enum's labels.
  const std::vector<std::string>& names() const;
  size_t array_size() const;

  bool is_integer() const { return id_ >= TypeId::Int8 && id_ <= TypeId::UInt64; }
  bool is_floating() const { return id_ == TypeId::Float || id_ == TypeId::Double; }
  bool is_exact_number() const { return is_integer() || id_ == TypeId::Decimal; }
  bool is_number() const { return is_exact_number() || is_floating(); }
  bool is_nested() const { return id_ >= TypeId::List && id_ <= TypeId::Map; }

  /// The type in which channels carry this one. Uuid, Json, Enum and Other travel as text.
  Type carrier() const;
  /// The bytes of one value in a channel, or 0 when that is not a fixed whole number.
  int fixed_bytes() const;
  /// The type as DuckDB spells it.
  std::string sql() const;

  bool operator==(const Type& other) const;

 private:
  struct Detail;
  Type(TypeId id, Detail detail);

  TypeId id_;
  uint8_t width_ = 0;
  uint8_t scale_ = 0;
  std::shared_ptr<const Detail> detail_;
};

/// The type without parameters that DuckDB spells `name`, or Other.
Type type_from_name(const std::string& name);

/// A named column of a table or a result.
struct Field {
  std::string name;
  Type type;
  bool nullable = true;
};

}  // namespace DALANG_API dalang
