#include "types.h"

#include <fmt/ranges.h>

namespace dalang::postgres {
namespace {

using Form = StoredColumn::Form;

constexpr uint32_t kNumericOid = 1700;

const std::map<uint32_t, MappedType> kBuiltIn = {
    {16, {TypeId::Boolean}},
    {17, {TypeId::Blob}},
    {20, {TypeId::Int64}},
    {21, {TypeId::Int16}},
    {23, {TypeId::Int32}},
    {25, {TypeId::Text}},
    {114, {TypeId::Json, Form::Converted}},
    {700, {TypeId::Float}},
    {701, {TypeId::Double}},
    {1042, {TypeId::Text, Form::Padded}},
    {1043, {TypeId::Text}},
    {1082, {TypeId::Date}},
    {1083, {TypeId::Time}},
    {1114, {TypeId::Timestamp}},
    {1184, {TypeId::TimestampTz}},
    {1186, {TypeId::Interval}},
    {2950, {TypeId::Uuid}},
    {3802, {TypeId::Json, Form::Converted}},
};

constexpr std::string_view kDefinitions = R"(
WITH RECURSIVE needed(oid) AS (
  SELECT unnest('{{{}}}'::oid[])
  UNION SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END FROM pg_type JOIN needed USING (oid))
SELECT t.oid, typtype = 'd', typinput = 'array_in'::regproc, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
       typtypmod, enumlabel
FROM pg_type t JOIN needed USING (oid) LEFT JOIN pg_enum ON enumtypid = t.oid
ORDER BY t.oid, enumsortorder)";

/// Where no decimal holds all of the declared type, reading fails on a value that this one does not hold.
Type numeric_type(int32_t modifier, int default_scale) {
  constexpr int kMaxWidth = Type::kMaxDecimalWidth;
  constexpr int kHeaderBytes = 4;
  if (modifier < kHeaderBytes) return Type::decimal(kMaxWidth, default_scale);
  // The precision is in the upper half. The scale is 11 signed bits, and may exceed the precision.
  const int precision = (modifier - kHeaderBytes) >> 16;
  const int scale = (((modifier - kHeaderBytes) & 0x7ff) ^ 0x400) - 0x400;
  const int width = scale < 0 ? precision - scale : std::max(precision, scale);
  if (width <= kMaxWidth) return Type::decimal(width, std::max(scale, 0));
  return Type::decimal(kMaxWidth, std::clamp(scale, 0, default_scale));
}

}  // namespace

TypeMap::TypeMap(const std::set<uint32_t>& oids, const Source& source, Pool& pool)
    : numeric_scale_(source.numeric_scale) {
  std::set<uint32_t> unknown = oids;
  std::erase_if(unknown, [](uint32_t oid) { return oid == kNumericOid || kBuiltIn.contains(oid); });
  if (unknown.empty()) return;
  const auto results = pool.run(fmt::format(kDefinitions, fmt::join(unknown, ",")));
  const Result& types = results.at(0);
  for (int row = 0; row < types.rows(); ++row) {
    Definition& definition = definitions_[static_cast<uint32_t>(types.integer(row, 0))];
    definition.is_domain = types.flag(row, 1);
    definition.is_array = types.flag(row, 2);
    definition.base = static_cast<uint32_t>(types.integer(row, 3));
    definition.base_modifier = static_cast<int32_t>(types.integer(row, 4));
    if (!types.is_null(row, 5)) definition.labels.emplace_back(types.bytes(row, 5));
  }
}

MappedType TypeMap::map(uint32_t oid, int32_t modifier) const {
  if (oid == kNumericOid) return {numeric_type(modifier, numeric_scale_)};
  if (const auto built_in = kBuiltIn.find(oid); built_in != kBuiltIn.end()) return built_in->second;
  if (const auto found = definitions_.find(oid); found != definitions_.end()) {
    const Definition& definition = found->second;
    if (definition.is_domain) return map(definition.base, definition.base_modifier);
    if (!definition.labels.empty()) return {Type::enumeration(definition.labels), Form::Converted};
    if (definition.is_array) {
      Type element = map(definition.base, modifier).type;
      if (!element.is_nested()) return {Type::list(std::move(element)), Form::Converted};
    }
  }
  return {TypeId::Text, Form::Converted};
}

}  // namespace dalang::postgres
