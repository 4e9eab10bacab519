#include "cast_check.h"

#include <fmt/format.h>

#include <cctype>
#include <nlohmann/json.hpp>

namespace dalang::duck {
namespace {

/// The same shape, with types that keep what those of `type` would round away.
Type finer(const Type& type) {
  std::vector<Type> children;
  for (const Type& child : type.children()) children.push_back(finer(child));
  switch (type.id()) {
    case TypeId::List:
    case TypeId::Array:
      return Type::list(children[0]);
    case TypeId::Struct:
      return Type::structure(type.names(), children);
    case TypeId::Map:
      return Type::map(type.children()[0], children[1]);
    case TypeId::Date:
    case TypeId::TimestampS:
    case TypeId::TimestampMs:
      return TypeId::Timestamp;
    default:
      return type.is_exact_number() ? TypeId::Double : type;
  }
}

/// Whether the text `cell` is a value of the type. TRY_CAST would make NULLs of a list's bad elements.
std::string fitting_sql(const Type& type) {
  const std::string value = fmt::format("CAST(cell AS {})", type.sql());
  const Type fine = finer(type);
  if (fine == type) return fmt::format("TRY({}) IS NOT NULL", value);
  return fmt::format("TRY(CAST(CAST({0} AS VARCHAR) AS {1}) IS NOT DISTINCT FROM CAST(cell AS {1}))", value,
                     fine.sql());
}

/// A column of these needs no query.
bool is_usual_uuid(std::string_view text) {
  constexpr std::string_view kShape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  return std::ranges::equal(
      text, kShape, [](unsigned char c, char shape) { return shape == '-' ? c == '-' : std::isxdigit(c) != 0; });
}

}  // namespace

std::vector<uint32_t> cast_misfits(const ScannedColumn& column, const Type& type, const Connector& connect) {
  std::vector<uint32_t> rows;
  nlohmann::json cells;
  for (uint32_t row = 0; row < column.texts.size(); ++row) {
    const std::string_view text = column.texts[row];
    if ((type == TypeId::Uuid && is_usual_uuid(text)) || std::ranges::binary_search(column.nulls, row)) continue;
    rows.push_back(row);
    cells.push_back(text);
  }
  if (rows.empty()) return rows;
  const std::string query = fmt::format(
      R"(SELECT place FROM (SELECT unnest(from_json($1, '["VARCHAR"]')) AS cell, unnest(range({})) AS place) )"
      "WHERE ({}) IS NOT TRUE ORDER BY place",
      rows.size(), fitting_sql(type));
  std::vector<uint32_t> misfits;
  for (const auto& found : connect()->rows(query, {cells.dump()})) {
    misfits.push_back(rows.at(static_cast<size_t>(std::get<Int128>(found.at(0)))));
  }
  return misfits;
}

}  // namespace dalang::duck
