#include "embedded/types.h"

#include <algorithm>
#include <array>

#include "embedded/optimizer_list.h"

namespace dalang::embedded {
namespace {

constexpr const char* kJsonAlias = "JSON";

struct Scalar {
  TypeId ours;
  duckdb_type theirs;
};

constexpr auto kScalars = std::to_array<Scalar>({
    {TypeId::Null, duckdb_type::SqlNull},
    {TypeId::Boolean, duckdb_type::Boolean},
    {TypeId::Int8, duckdb_type::TinyInt},
    {TypeId::Int16, duckdb_type::SmallInt},
    {TypeId::Int32, duckdb_type::Integer},
    {TypeId::Int64, duckdb_type::BigInt},
    {TypeId::Int128, duckdb_type::HugeInt},
    {TypeId::UInt8, duckdb_type::UTinyInt},
    {TypeId::UInt16, duckdb_type::USmallInt},
    {TypeId::UInt32, duckdb_type::UInteger},
    {TypeId::UInt64, duckdb_type::UBigInt},
    {TypeId::Float, duckdb_type::Float},
    {TypeId::Double, duckdb_type::Double},
    {TypeId::Text, duckdb_type::Varchar},
    {TypeId::Blob, duckdb_type::Blob},
    {TypeId::Date, duckdb_type::Date},
    {TypeId::Time, duckdb_type::Time},
    {TypeId::Timestamp, duckdb_type::Timestamp},
    {TypeId::TimestampS, duckdb_type::TimestampS},
    {TypeId::TimestampMs, duckdb_type::TimestampMs},
    {TypeId::TimestampNs, duckdb_type::TimestampNs},
    {TypeId::TimestampTz, duckdb_type::TimestampTz},
    {TypeId::Interval, duckdb_type::Interval},
    {TypeId::Uuid, duckdb_type::Uuid},
});

/// The C API cannot make every type, but DuckDB's binder can.
LogicalType parse_type(const std::string& spelling, duckdb_database database) {
  const RawConnection connection = connect_to(database);
  const std::string sql = "SELECT CAST(NULL AS " + spelling + ")";
  const PlanningLock planning;
  Prepared statement;
  if (duckdb_prepare(connection.get(), sql.c_str(), statement.address()) != duckdb_state::Success) {
    throw QueryError("the type " + spelling + " is not supported");
  }
  return LogicalType(duckdb_prepared_statement_column_logical_type(statement.get(), 0));
}

/// The element, the members, or the key and the value.
std::vector<LogicalType> children_of(duckdb_logical_type type) {
  std::vector<LogicalType> children;
  const duckdb_type id = duckdb_get_type_id(type);
  if (id == duckdb_type::List) children.emplace_back(duckdb_list_type_child_type(type));
  if (id == duckdb_type::Array) children.emplace_back(duckdb_array_type_child_type(type));
  if (id == duckdb_type::Map) {
    children.emplace_back(duckdb_map_type_key_type(type));
    children.emplace_back(duckdb_map_type_value_type(type));
  }
  if (id == duckdb_type::Struct) {
    const idx_t count = duckdb_struct_type_child_count(type);
    for (idx_t i = 0; i < count; ++i) children.emplace_back(duckdb_struct_type_child_type(type, i));
  }
  return children;
}

std::vector<std::string> names_of(duckdb_logical_type type, idx_t count, char* (*name)(duckdb_logical_type, idx_t)) {
  std::vector<std::string> names;
  for (idx_t i = 0; i < count; ++i) names.push_back(take_text(name(type, i)));
  return names;
}

}  // namespace

LogicalType to_duckdb(const Type& type, duckdb_database database) {
  std::vector<LogicalType> owned;
  std::vector<duckdb_logical_type> children;
  for (const auto& child : type.children()) children.push_back(owned.emplace_back(to_duckdb(child, database)).get());
  std::vector<const char*> names;
  for (const auto& name : type.names()) names.push_back(name.c_str());

  switch (type.id()) {
    case TypeId::Decimal:
      return LogicalType(duckdb_create_decimal_type(type.width(), type.scale()));
    case TypeId::Json: {
      LogicalType json(duckdb_create_logical_type(duckdb_type::Varchar));
      duckdb_logical_type_set_alias(json.get(), kJsonAlias);
      return json;
    }
    case TypeId::Enum:
      names.reserve(1);  // DuckDB takes no null pointer, even for no labels.
      return LogicalType(duckdb_create_enum_type(names.data(), names.size()));
    case TypeId::List:
      return LogicalType(duckdb_create_list_type(children[0]));
    case TypeId::Array: {
      LogicalType array(duckdb_create_array_type(children[0], type.array_size()));
      if (array.get() == nullptr) throw QueryError("the array " + type.sql() + " is too long for SQL; use a list");
      return array;
    }
    case TypeId::Struct:
      return LogicalType(duckdb_create_struct_type(children.data(), names.data(), names.size()));
    case TypeId::Map:
      return LogicalType(duckdb_create_map_type(children[0], children[1]));
    case TypeId::Other:
      return parse_type(type.sql(), database);
    default:
      return LogicalType(duckdb_create_logical_type(std::ranges::find(kScalars, type.id(), &Scalar::ours)->theirs));
  }
}

std::optional<Type> from_duckdb(duckdb_logical_type type) {
  std::vector<Type> children;
  for (const auto& child : children_of(type)) {
    auto converted = from_duckdb(child.get());
    if (!converted) return {};
    children.push_back(std::move(*converted));
  }

  const duckdb_type id = duckdb_get_type_id(type);
  switch (id) {
    case duckdb_type::Varchar:
      return take_text(duckdb_logical_type_get_alias(type)) == kJsonAlias ? TypeId::Json : TypeId::Text;
    case duckdb_type::Decimal:
      return Type::decimal(duckdb_decimal_width(type), duckdb_decimal_scale(type));
    case duckdb_type::Enum:
      return Type::enumeration(names_of(type, duckdb_enum_dictionary_size(type), duckdb_enum_dictionary_value));
    case duckdb_type::List:
      return Type::list(children[0]);
    case duckdb_type::Array:
      return Type::array(children[0], duckdb_array_type_array_size(type));
    case duckdb_type::Struct:
      return Type::structure(names_of(type, children.size(), duckdb_struct_type_child_name), children);
    case duckdb_type::Map:
      return Type::map(children[0], children[1]);
    default: {
      const auto* found = std::ranges::find(kScalars, id, &Scalar::theirs);
      return found != kScalars.end() ? std::optional<Type>(found->ours) : std::nullopt;
    }
  }
}

}  // namespace dalang::embedded
