#include "worker/row_adapter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "dalang/error.h"
#include "dalang/platform/columns.h"
#include "dalang/text.h"
#include "platform/array_parts.h"
#include "program/convert.h"

namespace dalang::worker {
namespace {

using enum TypeId;

/// A sum of integers is a HUGEINT, which arrives as a decimal.
bool is_whole(const Type& type) { return type.is_exact_number() && type.scale() == 0; }
bool is_unsigned(const Type& type) { return type.id() >= UInt8 && type.id() <= UInt64; }

size_t find_name(const std::vector<std::string>& names, const std::string& name, const std::string& path) {
  const auto alike = [&](const std::string& other) { return equals_ignoring_case(other, name); };
  const auto exact = std::ranges::count(names, name);
  const auto matches = exact > 0 ? exact : std::ranges::count_if(names, alike);
  if (matches > 1) throw QueryError(fmt::format("there are several columns called {}", quote_name(printable(path))));
  if (matches == 0) {
    throw QueryError(fmt::format("there is no column {} among {}.{}", quote_name(printable(path)),
                                 printable(join(names, ", ")), did_you_mean(name, names)));
  }
  return (exact > 0 ? std::ranges::find(names, name) : std::ranges::find_if(names, alike)) - names.begin();
}

bool converts(const Type& from, const Type& to) {
  if (to.is_integer()) return is_whole(from);
  if (to.is_floating()) return is_whole(from) || from.is_floating();
  if (to.id() == Timestamp) return from.id() == Timestamp || from.id() == TimestampTz;
  if (to.id() == Array) return from.id() == Array && from.array_size() == to.array_size();
  return from.id() == to.id();
}

ValueCopy plan_copy(size_t source, const Type& from, const Type& to, const std::string& path) {
  if (!converts(from, to)) {
    throw QueryError(fmt::format("the column {} is {}, but the function takes {}. Cast it first.",
                                 quote_name(printable(path)), printable(from.sql()), printable(to.sql())));
  }
  ValueCopy copy{source, from, to, path, {}};
  if (to.id() == Struct) {
    for (size_t i = 0; i < to.names().size(); ++i) {
      const std::string inner = path + "." + to.names()[i];
      const size_t member = from == to ? i : find_name(from.names(), to.names()[i], inner);
      copy.parts.push_back(plan_copy(member, from.children()[member], to.children()[i], inner));
    }
  } else if (to.is_nested()) {
    copy.parts.push_back(plan_copy(0, from.children()[0], to.children()[0], path + "[]"));
  }
  return copy;
}

/// A ColumnBuilder takes no map, which has the layout of a list of pairs.
Type without_maps(const Type& type) {
  std::vector<Type> parts;
  for (const Type& child : type.children()) parts.push_back(without_maps(child));
  switch (type.id()) {
    case Map:
      return Type::list(Type::structure({"key", "value"}, parts));
    case List:
      return Type::list(parts[0]);
    case Array:
      return Type::array(parts[0], type.array_size());
    case Struct:
      return Type::structure(type.names(), parts);
    default:
      return type;
  }
}

template <class Number>
[[noreturn]] void does_not_fit(const ValueCopy& copy, Number value) {
  throw DataError(fmt::format("the column {} has the value {}, which {} cannot hold", quote_name(printable(copy.path)),
                              value, copy.to.sql()));
}

template <class Floating>
void add_floating(const ValueCopy& copy, const Value& value, ColumnBuilder& to) {
  if (const auto* whole = std::get_if<dalang::Int128>(&value)) {
    const auto converted = static_cast<Floating>(*whole);
    constexpr double kBeyondWholes = 0x1p127;
    if (std::abs(converted) >= kBeyondWholes || static_cast<dalang::Int128>(converted) != *whole) {
      does_not_fit(copy, *whole);
    }
    return to.add(converted);
  }
  const double number = std::get<double>(value);
  const auto converted = static_cast<Floating>(number);
  if (converted != number && !std::isnan(number)) does_not_fit(copy, number);
  to.add(converted);
}

void add_number(const ValueCopy& copy, const Value& value, ColumnBuilder& to) {
  if (copy.to.id() == Float) return add_floating<float>(copy, value, to);
  if (copy.to.id() == Double) return add_floating<double>(copy, value, to);
  const auto whole = std::get<dalang::Int128>(value);
  const int width = copy.to.fixed_bytes();
  const auto values = dalang::Int128{1} << (8 * width);
  const dalang::Int128 least = is_unsigned(copy.to) ? 0 : -values / 2;
  if (whole < least || whole >= least + values) does_not_fit(copy, whole);
  std::memcpy(to.add_unwritten(1, width), &whole, width);
}

void copy_fixed(ColumnView from, int64_t row, int width, ColumnBuilder& to) {
  switch (width) {
    case 1:
      return to.add(from.get<uint8_t>(row));
    case 2:
      return to.add(from.get<uint16_t>(row));
    case 4:
      return to.add(from.get<uint32_t>(row));
    case 8:
      return to.add(from.get<uint64_t>(row));
    default:
      return to.add(from.get<UInt128>(row));
  }
}

void copy_value(const ValueCopy& copy, ColumnView from, int64_t row, ColumnBuilder& to) {
  if (from.is_null(row)) return to.add_null();
  switch (copy.to.id()) {
    case Boolean:
      return to.add_boolean(from.boolean(row));
    case Text:
    case Blob:
      return to.add_bytes(from.bytes(row));
    case List:
      for (int64_t item = from.get<int32_t>(row), end = from.get<int32_t>(row + 1); item < end; ++item) {
        copy_value(copy.parts[0], from.child(), item, to.elements());
      }
      return to.end_list();
    case Array:
      for (int64_t size = static_cast<int64_t>(copy.to.array_size()), i = 0; i < size; ++i) {
        copy_value(copy.parts[0], from.child(), from.position(row) * size + i, to.elements());
      }
      return to.end_rows(1);
    case Struct:
      for (size_t i = 0; i < copy.parts.size(); ++i) {
        copy_value(copy.parts[i], from.child(copy.parts[i].source), from.position(row), to.member(i));
      }
      return to.end_rows(1);
    default:
      if (copy.to.is_number() && copy.from.id() != copy.to.id()) {
        return add_number(copy, from.value(row, copy.from), to);
      }
      copy_fixed(from, row, copy.to.fixed_bytes(), to);
  }
}

template <class Positions>
Batch copy_rows(const Batch& rows, const std::vector<ValueCopy>& columns, const Positions& positions,
                const std::vector<Type>& types) {
  ArrayParts parts{.length = static_cast<int64_t>(positions.size()), .buffers = {nullptr}};
  for (const ValueCopy& copy : columns) {
    const ColumnView from(rows.column(copy.source));
    ColumnBuilder to(copy.to);
    for (const int64_t row : positions) copy_value(copy, from, row, to);
    parts.children.push_back(take_array(to.finish()));
  }
  return {export_array(std::move(parts)), types};
}

}  // namespace

RowAdapter::RowAdapter(const std::vector<Field>& from, const ElementType& to, bool by_name) {
  if (!by_name && from.size() != to.fields.size()) {
    throw QueryError(fmt::format("{} takes {} column{}, but there {} {}: {}", to.name, to.fields.size(),
                                 to.fields.size() == 1 ? "" : "s", from.size() == 1 ? "is" : "are", from.size(),
                                 list_columns(from)));
  }
  std::vector<std::string> names;
  for (const Field& field : from) names.push_back(field.name);
  for (const Field& field : to.fields) {
    const size_t source = by_name ? find_name(names, field.name, field.name) : columns_.size();
    columns_.push_back(plan_copy(source, from[source].type, field.type, names[source]));
  }
}

Batch RowAdapter::adapt(const Batch& rows) const {
  std::vector<size_t> sources;
  std::vector<Type> types;
  for (const ValueCopy& column : columns_) {
    sources.push_back(column.source);
    types.push_back(column.to);
  }
  if (std::ranges::equal(columns_, types, {}, &ValueCopy::from)) return rows.select(sources, types);
  return copy_rows(rows, columns_, std::views::iota(int64_t{0}, rows.rows()), types);
}

Batch take_rows(const Batch& rows, const std::vector<Field>& fields, std::span<const int64_t> positions) {
  std::vector<ValueCopy> columns;
  for (const Field& field : fields) {
    const Type type = without_maps(field.type);
    columns.push_back(plan_copy(columns.size(), type, type, field.name));
  }
  return copy_rows(rows, columns, positions, types_of(fields));
}

}  // namespace dalang::worker
