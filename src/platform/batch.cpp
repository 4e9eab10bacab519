#include "dalang/platform/batch.h"

#include <algorithm>

#include "dalang/error.h"
#include "platform/array_parts.h"

namespace dalang {
namespace {

size_t bit_bytes(int64_t count) { return static_cast<size_t>(count + 7) / 8; }

/// The bytes of some rows alone, however much more the buffers hold.
size_t bytes_of(const ArrowArray& array, const Type& type, int64_t first, int64_t count) {
  if (count == 0) return 0;
  first += array.offset;
  const auto& children = type.children();
  size_t bytes = array.null_count != 0 ? bit_bytes(count) : 0;
  switch (type.id()) {
    case TypeId::Boolean:
      return bytes + bit_bytes(count);
    case TypeId::Null:
      return bytes + count * sizeof(int32_t);
    case TypeId::Struct:
      for (size_t i = 0; i < children.size(); ++i) bytes += bytes_of(*array.children[i], children[i], first, count);
      return bytes;
    case TypeId::Array: {
      const auto size = static_cast<int64_t>(type.array_size());
      return bytes + bytes_of(*array.children[0], children[0], first * size, count * size);
    }
    default:
      if (type.fixed_bytes() > 0) return bytes + count * type.fixed_bytes();
  }
  const auto* offsets = static_cast<const int32_t*>(array.buffers[1]) + first;
  const int64_t inner = offsets[count] - offsets[0];
  bytes += count * sizeof(int32_t);
  if (children.empty()) return bytes + inner;
  const Type element = type.id() == TypeId::Map ? Type::structure({"key", "value"}, children) : children[0];
  return bytes + bytes_of(*array.children[0], element, offsets[0], inner);
}

}  // namespace

Batch::Batch(ArrowArray&& array, const std::vector<Type>& types) : array_(take_array(std::move(array))) {
  if (array_->n_children != static_cast<int64_t>(types.size())) {
    throw InternalError("a batch does not have the columns of its channel");
  }
  // Readers of a column see only the column, so it must have exactly the batch's rows.
  const auto fits = [&](const ArrowArray* column) { return column->length == rows(); };
  if (array_->offset != 0 || !std::all_of(array_->children, array_->children + array_->n_children, fits)) {
    array_ = take_array(view(array_->offset, rows()));
  }
  for (size_t i = 0; i < types.size(); ++i) bytes_ += bytes_of(column(i), types[i], 0, rows());
}

ArrowArray Batch::view(int64_t first, int64_t count) const {
  ArrayParts parts{.length = count, .buffers = {nullptr}};
  parts.children.reserve(array_->n_children);
  for (int64_t i = 0; i < array_->n_children; ++i) {
    parts.children.push_back(take_array(slice_array(column(i), first, count, array_)));
  }
  return export_array(std::move(parts));
}

std::vector<Field> channel_fields(const std::vector<Column>& columns) {
  if (columns.empty()) return {{"row", TypeId::Boolean}};
  std::vector<Field> fields;
  for (const auto& column : columns) fields.push_back({column.name, column.type});
  return fields;
}

std::vector<Type> types_of(const std::vector<Field>& fields) {
  std::vector<Type> types;
  for (const auto& field : fields) types.push_back(field.type);
  return types;
}

}  // namespace dalang
