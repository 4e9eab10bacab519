#include "types.h"

#include <fmt/ranges.h>

#include "dalang/text.h"

namespace dalang::postgres {
namespace {

using Excess = StoredColumn::Excess;
using Form = StoredColumn::Form;
using Kind = StoredColumn::Key::Kind;

constexpr uint32_t kXmlOid = 142;
constexpr uint32_t kMoneyOid = 790;
constexpr uint32_t kNumericOid = 1700;
constexpr uint32_t kFirstUserOid = 16'384;
constexpr uint32_t kDefaultCollation = 100;

/// A cast to text would add a mask that the server's own output leaves out.
constexpr std::string_view kAddressText = "abbrev({})";

MappedType converted(Type type, std::string_view conversion = "") {
  return {std::move(type), {.form = Form::Converted, .conversion = std::string(conversion)}};
}

MappedType read_from_text(MappedType mapped) {
  mapped.stored.is_value_of_its_text = true;
  return mapped;
}

MappedType keyed(Type type, Form form, Kind kind, std::string key_type) {
  return {std::move(type), {.form = form, .key = {kind, std::move(key_type)}}};
}

/// A `reg` type's own text has a schema or not, by the search path. Here all but the system's objects have one.
MappedType object_name(std::string_view catalog, bool without_arguments = false) {
  std::string name = fmt::format("(pg_identify_object('{}'::regclass, {{}}::oid, 0)).identity", catalog);
  if (without_arguments) name = fmt::format(R"sql(regexp_replace({}, '\(([^"(]|"[^"]*")*$', ''))sql", name);
  // The text of an object that was dropped is its number.
  return converted(TypeId::Text, "(CASE WHEN {}::oid < 16384::oid OR {}::text = {}::oid::text THEN {}::text ELSE " +
                                     name + " END COLLATE \"default\")");
}

const std::map<uint32_t, MappedType>& built_in_types() {
  static const std::map<uint32_t, MappedType> types = {
      {16, {TypeId::Boolean}},
      {17, {TypeId::Blob}},
      {19, read_from_text(keyed(TypeId::Text, Form::Converted, Kind::Text, "text"))},  // name
      {20, {TypeId::Int64}},
      {21, {TypeId::Int16}},
      {23, {TypeId::Int32}},
      {24, object_name("pg_proc", true)},
      {25, keyed(TypeId::Text, Form::Plain, Kind::Text, "text")},
      {26, read_from_text(keyed(TypeId::UInt32, Form::Converted, Kind::Oid, "oid"))},
      {114, read_from_text(converted(TypeId::Json))},
      {700, {TypeId::Float}},
      {701, {TypeId::Double}},
      {869, read_from_text(converted(TypeId::Text, kAddressText))},
      {1042, keyed(TypeId::Text, Form::Padded, Kind::Text, "bpchar")},
      {1043, keyed(TypeId::Text, Form::Plain, Kind::Text, "text")},
      {1082, {TypeId::Date}},
      {1083, {TypeId::Time}},
      {1114, {TypeId::Timestamp}},
      {1184, {TypeId::TimestampTz}},
      {1186, {TypeId::Interval, {.excess = Excess::Hours}}},
      {2202, object_name("pg_proc")},
      {2203, object_name("pg_operator", true)},
      {2204, object_name("pg_operator")},
      {2205, object_name("pg_class")},
      {2206, object_name("pg_type")},
      {2950, {TypeId::Uuid}},
      {3734, object_name("pg_ts_config")},
      {3769, object_name("pg_ts_dict")},
      {3802, read_from_text(converted(TypeId::Json))},
      {4191, object_name("pg_collation")},
  };
  return types;
}

constexpr std::string_view kDefinitions = R"(
WITH RECURSIVE needed(oid) AS (
  SELECT unnest('{{{}}}'::oid[])
  UNION SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END FROM pg_type JOIN needed USING (oid))
SELECT t.oid, typtype = 'd', typinput = 'array_in'::regproc, typtype = 'b' AND typname = 'citext',
       CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, typtypmod, typndims,
       CASE WHEN has_schema_privilege(n.oid, 'USAGE') THEN nspname END, typname, enumlabel
FROM pg_type t JOIN needed USING (oid) JOIN pg_namespace n ON n.oid = typnamespace
LEFT JOIN pg_enum ON enumtypid = t.oid
ORDER BY t.oid, enumsortorder)";

constexpr std::string_view kCollations = R"(
SELECT c.oid, collisdeterministic, has_schema_privilege(n.oid, 'USAGE'), nspname, collname
FROM pg_collation c JOIN pg_namespace n ON n.oid = collnamespace WHERE c.oid = ANY ('{{{}}}'::oid[]))";

bool is_own(uint32_t collation) { return collation != 0 && collation != kDefaultCollation; }

}  // namespace

int list_depth(const Type& type) { return type.id() == TypeId::List ? 1 + list_depth(type.children()[0]) : 0; }

const Type& innermost(const Type& type) { return type.id() == TypeId::List ? innermost(type.children()[0]) : type; }

TypeMap::TypeMap(const std::vector<DeclaredType>& types, const Source& source, const Ask& ask) : source_(source) {
  std::set<uint32_t> oids;
  std::set<uint32_t> collations;
  for (const auto& type : types) {
    if (type.oid != 0 && type.oid != kNumericOid && !built_in_types().contains(type.oid)) oids.insert(type.oid);
    if (is_own(type.collation)) collations.insert(type.collation);
  }
  Statements statements;
  if (!oids.empty()) statements.push_back(fmt::format(kDefinitions, fmt::join(oids, ",")));
  if (!collations.empty()) statements.push_back(fmt::format(kCollations, fmt::join(collations, ",")));
  if (statements.empty()) return;
  const auto results = ask(statements);
  if (!oids.empty()) read_definitions(results.front());
  if (!collations.empty()) read_collations(results.back());
}

void TypeMap::read_definitions(const Result& rows) {
  for (int row = 0; row < rows.rows(); ++row) {
    Definition& definition = definitions_[static_cast<uint32_t>(rows.integer(row, 0))];
    definition.is_domain = rows.flag(row, 1);
    definition.is_array = rows.flag(row, 2);
    definition.is_citext = rows.flag(row, 3);
    definition.base = {static_cast<uint32_t>(rows.integer(row, 4)), static_cast<int32_t>(rows.integer(row, 5)),
                       static_cast<int>(rows.integer(row, 6))};
    if (!rows.is_null(row, 7)) definition.schema = quote_name(rows.bytes(row, 7));
    definition.name = quote_name(rows.bytes(row, 8));
    if (!rows.is_null(row, 9)) definition.labels.emplace_back(rows.bytes(row, 9));
  }
}

void TypeMap::read_collations(const Result& rows) {
  for (int row = 0; row < rows.rows(); ++row) {
    Collation& collation = collations_[static_cast<uint32_t>(rows.integer(row, 0))];
    collation.is_deterministic = rows.flag(row, 1);
    if (rows.flag(row, 2)) collation.name = quote_name(rows.bytes(row, 3)) + "." + quote_name(rows.bytes(row, 4));
  }
}

std::optional<MappedType> TypeMap::map(const DeclaredType& declared, const std::optional<Type>& chosen) const {
  auto mapped = chosen ? map_as(declared, *chosen) : map_type(declared);
  if (mapped && is_own(declared.collation)) {
    const Collation& collation = collations_.at(declared.collation);
    mapped->stored.has_own_collation = true;
    mapped->stored.key.collation = collation.name;
    mapped->stored.key.is_exact &= collation.is_deterministic;
  }
  return mapped;
}

std::optional<MappedType> TypeMap::map_as(const DeclaredType& declared, const Type& chosen) const {
  if (MappedType own = map_type(declared); own.type == chosen) return own;
  if (chosen == TypeId::Text) return converted(chosen);
  uint32_t oid = declared.oid;
  while (definitions_.contains(oid) && definitions_.at(oid).is_domain) oid = definitions_.at(oid).base.oid;
  if (oid != kNumericOid && oid != kMoneyOid) return std::nullopt;
  if (chosen == TypeId::Double) return converted(chosen, "{}::numeric::float8");
  MappedType mapped = oid == kMoneyOid ? converted(chosen) : keyed(chosen, Form::Plain, Kind::Number, "");
  mapped.stored.excess = Excess::Digits;
  return mapped;
}

MappedType TypeMap::map_type(const DeclaredType& declared) const {
  if (declared.oid == kNumericOid) return map_numeric(declared.modifier);
  if (const auto found = built_in_types().find(declared.oid); found != built_in_types().end()) return found->second;
  const Definition& definition = definitions_.at(declared.oid);
  if (definition.is_domain) return map_type(definition.base);
  if (definition.is_array) return map_array(declared, definition.base.oid);

  const bool is_enum = !definition.labels.empty();
  MappedType mapped = converted(is_enum ? Type::enumeration(definition.labels) : TypeId::Text);
  // Any other type may have a cast to text of its own, or members whose text depends on the search path.
  mapped.stored.is_value_of_its_text =
      is_enum || definition.is_citext || (declared.oid < kFirstUserOid && declared.oid != kXmlOid);
  if (definition.schema.empty()) return mapped;
  const std::string name = definition.schema + "." + definition.name;
  if (is_enum) mapped.stored.key = {Kind::Enum, name};
  // Its schema need not be on the search path, and then a bare `=` would be that of text.
  if (definition.is_citext) mapped.stored.key = {Kind::Text, name, "OPERATOR(" + definition.schema + ".=)", "", false};
  return mapped;
}

MappedType TypeMap::map_numeric(int32_t modifier) const {
  constexpr int kMaxWidth = Type::kMaxDecimalWidth;
  constexpr int kHeaderBytes = 4;
  const auto decimal = [](int width, int scale, Excess excess) {
    return MappedType{Type::decimal(width, scale), {.excess = excess, .key = {Kind::Number}}};
  };
  int kept_scale = source_.numeric_scale;
  if (modifier >= kHeaderBytes) {
    // The precision is in the upper half. The scale is 11 signed bits, and may exceed the precision.
    const int precision = (modifier - kHeaderBytes) >> 16;
    const int scale = (((modifier - kHeaderBytes) & 0x7ff) ^ 0x400) - 0x400;
    const int width = scale < 0 ? precision - scale : std::max(precision, scale);
    if (width <= kMaxWidth) return decimal(width, std::max(scale, 0), Excess::NotANumber);
    kept_scale = std::clamp(scale, 0, kept_scale);
  }
  if (source_.numeric_as == "decimal") return decimal(kMaxWidth, kept_scale, Excess::Digits);
  return read_from_text(converted(source_.numeric_as == "double" ? TypeId::Double : TypeId::Text));
}

MappedType TypeMap::map_array(const DeclaredType& array, uint32_t element) const {
  auto [type, stored] = map_type({element, array.modifier});
  const bool is_address = stored.conversion == kAddressText;
  const bool by_element = !is_address && !stored.conversion.empty();
  const int dimensions = std::clamp(array.dimensions, 1, kMostDimensions);
  if (type.is_nested() || (by_element && dimensions > 1)) return converted(TypeId::Text);

  for (int i = 0; i < dimensions; ++i) type = Type::list(std::move(type));
  MappedType mapped = converted(std::move(type), is_address ? "{}::text::varchar[]" : "");
  mapped.stored.excess = Excess::Dimensions;
  mapped.stored.is_value_of_its_text = stored.form == Form::Plain || stored.is_value_of_its_text;
  if (by_element) {
    mapped.stored.conversion = "(CASE WHEN {} IS NOT NULL THEN ARRAY(SELECT " +
                               replace_all(stored.conversion, "{}", "element") + " FROM unnest({}) element) END)";
    mapped.stored.is_checked = true;  // The decoder would not see that it had more dimensions.
  }
  return mapped;
}

}  // namespace dalang::postgres
