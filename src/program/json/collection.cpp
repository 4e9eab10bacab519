#include "program/json/collection.h"

#include <algorithm>

#include "dalang/error.h"
#include "dalang/native/kernel.h"
#include "dalang/platform/columns.h"

namespace dalang::plans {
namespace {

/// Encoding in parts keeps a column's text within its 32-bit offsets.
constexpr size_t kBatchRows = 2048;

/// DuckDB wants the era after the date, and not after the time.
std::string instant_text(const Value& value, const Type& type) {
  std::string text = value_text(value, type);
  constexpr std::string_view kEra = " BC";
  if (!text.ends_with(kEra)) return text;
  text.resize(text.size() - kEra.size());
  return text.insert(std::min(text.find(' '), text.size()), " (BC)");
}

Argument scalar(const Value& value, const Type& type) {
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (type == TypeId::Text) return std::get<std::string>(value);
  if (type == TypeId::Date || type == TypeId::Timestamp) return instant_text(value, type);
  if (type == TypeId::Boolean) return std::get<Int128>(value) != 0;
  if (!type.is_integer()) throw InternalError("an element has a field of type " + type.sql());
  const Int128 number = std::get<Int128>(value);
  return range_of(TypeId::Int64).contains(number) ? Argument(static_cast<int64_t>(number)) : decimal_text(number, 0);
}

Argument cell(const ArrowArray& array, int64_t row, const Type& type) {
  const ColumnView view(array);
  if (view.is_null(row)) return nullptr;
  if (!type.is_nested()) return scalar(view.value(row, type), type);
  Argument::List items;
  const int64_t position = array.offset + row;
  if (type.id() == TypeId::Struct) {
    for (const auto& member : type.children()) items.push_back(cell(*array.children[items.size()], position, member));
    return items;
  }
  const auto size = static_cast<int64_t>(type.array_size());
  const bool is_array = type.id() == TypeId::Array;
  const int64_t first = is_array ? position * size : view.get<int32_t>(row);
  const int64_t end = is_array ? first + size : view.get<int32_t>(row + 1);
  for (int64_t i = first; i < end; ++i) items.push_back(cell(*array.children[0], i, type.children()[0]));
  return items;
}

}  // namespace

Arguments typed_columns(const ElementType& type) {
  Argument::List names;
  Argument::List types;
  for (const auto& field : type.fields) {
    names.emplace_back(field.name);
    types.emplace_back(field.type.sql());
  }
  return {{"names", names}, {"types", types}};
}

std::optional<Arguments> collection_as_values(const Step& step) {
  const auto* kernel = step.custom ? step.custom->find<native::Kernel>() : nullptr;
  const auto* collection = kernel != nullptr ? std::get_if<native::Collection>(&kernel->body) : nullptr;
  if (collection == nullptr) return std::nullopt;
  const ElementType& type = *kernel->output;
  const Elements& all = collection->elements;
  Argument::List rows;
  for (size_t first = 0; first < all.size; first += kBatchRows) {
    const Batch batch = type.encode(type.slice(all, first, std::min(kBatchRows, all.size - first)), /*checked=*/true);
    for (int64_t row = 0; row < batch.rows(); ++row) {
      Argument::List cells;
      for (const auto& field : type.fields) cells.push_back(cell(batch.column(cells.size()), row, field.type));
      rows.emplace_back(cells);
    }
  }
  Arguments arguments = typed_columns(type);
  arguments["rows"] = rows;
  return arguments;
}

}  // namespace dalang::plans
