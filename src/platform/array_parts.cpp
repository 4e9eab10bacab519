#include "platform/array_parts.h"

namespace dalang {
namespace {

struct Exported {
  ArrayParts parts;
  std::vector<ArrowArray*> children;
};

void release_exported(ArrowArray* array) {
  delete static_cast<Exported*>(array->private_data);
  array->release = nullptr;
}

}  // namespace

OwnedArray take_array(ArrowArray&& array) {
  OwnedArray owned(new ArrowArray(array));
  array.release = nullptr;
  return owned;
}

ArrowArray export_array(ArrayParts parts) {
  auto exported = std::make_unique<Exported>(Exported{std::move(parts), {}});
  ArrayParts& kept = exported->parts;
  exported->children.reserve(kept.children.size());
  for (const auto& child : kept.children) exported->children.push_back(child.get());
  return {.length = kept.length,
          .null_count = kept.null_count,
          .offset = kept.offset,
          .n_buffers = static_cast<int64_t>(kept.buffers.size()),
          .n_children = static_cast<int64_t>(kept.children.size()),
          .buffers = kept.buffers.data(),
          .children = exported->children.data(),
          .dictionary = nullptr,
          .release = release_exported,
          .private_data = exported.release()};
}

ArrowArray slice_array(const ArrowArray& array, int64_t first, int64_t count,
                       const std::shared_ptr<const void>& owner) {
  constexpr int64_t kNotCounted = -1;
  ArrayParts parts{.length = count,
                   .null_count = array.null_count == 0 || count == array.length ? array.null_count : kNotCounted,
                   .offset = array.offset + first,
                   .buffers = std::vector<const void*>(array.buffers, array.buffers + array.n_buffers),
                   .owner = owner};
  for (int64_t i = 0; i < array.n_children; ++i) {
    const ArrowArray& child = *array.children[i];
    parts.children.push_back(take_array(slice_array(child, 0, child.length, owner)));
  }
  return export_array(std::move(parts));
}

}  // namespace dalang
