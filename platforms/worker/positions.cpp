#include "positions.h"

#include "dalang/platform/columns.h"

namespace dalang::worker {
namespace {

/// What a batch with one more column keeps alive.
struct Widened {
  ArrowArray rows{};
  ArrowArray added{};
  std::vector<ArrowArray*> children;
  const void* validity = nullptr;

  static void release(ArrowArray* array) {
    const std::unique_ptr<Widened> own(static_cast<Widened*>(array->private_data));
    own->rows.release(&own->rows);
    if (own->added.release != nullptr) own->added.release(&own->added);
    array->release = nullptr;
  }
};

Batch numbered(const Batch& rows, int64_t first, const std::vector<Type>& types) {
  ColumnBuilder numbers(TypeId::Int64);
  for (int64_t row = 0; row < rows.rows(); ++row) numbers.add(first + row);
  auto own = std::make_unique<Widened>();
  own->added = numbers.finish();
  own->rows = rows.view(0, rows.rows());
  own->children.assign(own->rows.children, own->rows.children + types.size() - 1);
  own->children.push_back(&own->added);
  ArrowArray array{.length = rows.rows(),
                   .n_buffers = 1,
                   .n_children = static_cast<int64_t>(types.size()),
                   .buffers = &own->validity,
                   .children = own->children.data(),
                   .release = Widened::release};
  array.private_data = own.release();
  return {std::move(array), types};
}

}  // namespace

Chain::Give with_positions(Chain::Give give, std::vector<Type> types) {
  return [give = std::move(give), types = std::move(types), next = std::make_shared<std::atomic<int64_t>>()](
             const Batch& rows) { give(numbered(rows, next->fetch_add(rows.rows()), types)); };
}

}  // namespace dalang::worker
