#include "dalang/platform/batch.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "dalang/error.h"
#include "dalang/platform/elements.h"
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

/// The batch for rows without columns, as channel_fields() describes it.
Batch rows_only(int64_t rows) {
  const auto bits = std::make_shared<const std::vector<uint8_t>>(bit_bytes(rows), UINT8_MAX);
  ArrayParts parts{.length = rows, .buffers = {nullptr}};
  parts.children.push_back(
      take_array(export_array({.length = rows, .buffers = {nullptr, bits->data()}, .owner = bits})));
  return {export_array(std::move(parts)), {TypeId::Boolean}};
}

}  // namespace

struct Batch::Objects {
  Objects(const ElementType& type, const Elements& elements) : type(type), elements(elements) {}

  const ElementType& type;
  Elements elements;
  std::unique_ptr<ElementBuffer> buffer;
  std::shared_ptr<const void> owner;
  std::mutex mutex;
  std::shared_ptr<ArrowArray> encoded;
};

Batch::Batch(std::unique_ptr<ElementBuffer> objects)
    : objects_(std::make_shared<Objects>(objects->type(), objects->elements())),
      rows_(static_cast<int64_t>(objects_->elements.size)),
      bytes_(objects_->type.bytes(objects_->elements)) {
  if (objects_->type.borrows) throw InternalError("a batch cannot keep objects that borrow");
  objects_->buffer = std::move(objects);
}

Batch::Batch(const ElementType& type, const Elements& objects, std::shared_ptr<const void> owner)
    : objects_(std::make_shared<Objects>(type, objects)), rows_(static_cast<int64_t>(objects.size)) {
  objects_->owner = std::move(owner);
}

const ElementType* Batch::element_type() const { return objects_ ? &objects_->type : nullptr; }

Elements Batch::objects() const {
  const bool alone = objects_->buffer && objects_.use_count() == 1;
  // The count is read relaxed, and the thread that dropped the last other copy may have just read the objects.
  std::atomic_thread_fence(std::memory_order_acquire);
  return {objects_->elements.data, objects_->elements.size, alone};
}

const std::shared_ptr<ArrowArray>& Batch::encoded() const {
  const std::scoped_lock lock(objects_->mutex);
  if (!objects_->encoded) objects_->encoded = objects_->type.encode(objects_->elements, true).array_;
  return objects_->encoded;
}

Batch Batch::select(const std::vector<size_t>& columns, const std::vector<Type>& types) const {
  const size_t width = objects_ ? objects_->type.fields.size() : static_cast<size_t>(array_->n_children);
  bool same = columns.size() == width;
  for (size_t i = 0; same && i < width; ++i) same = columns[i] == i;
  if (same) return *this;
  if (columns.empty()) return rows_only(rows_);
  ArrayParts parts{.length = rows_, .buffers = {nullptr}};
  const auto& whole = array_ ? array_ : encoded();
  for (size_t index : columns)
    parts.children.push_back(take_array(slice_array(*whole->children[index], 0, rows_, whole)));
  return {export_array(std::move(parts)), types};
}

Batch::Batch(ArrowArray&& array, const std::vector<Type>& types)
    : array_(take_array(std::move(array))), rows_(array_->length) {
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
  const auto& whole = array_ ? array_ : encoded();
  parts.children.reserve(whole->n_children);
  for (int64_t i = 0; i < whole->n_children; ++i) {
    parts.children.push_back(take_array(slice_array(*whole->children[i], first, count, whole)));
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
