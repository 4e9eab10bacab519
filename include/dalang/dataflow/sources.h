// Where datasets come from: collections, tables and caches.
#pragma once

#include "dalang/dataflow/transforms.h"

namespace DALANG_API dalang {
namespace detail {

template <class T>
Dataset<T> collection(std::shared_ptr<ContextState> context, const std::shared_ptr<const std::vector<T>>& elements) {
  if constexpr (borrowing_mistake<T>() != Mistake::None) {
    return reject<borrowing_mistake<T>(), T>();
  } else {
    if (!elements) throw UsageError("collection: the pointer to the elements is null");
    native::Collection rows;
    if constexpr (std::is_same_v<T, bool>) {
      // A vector<bool> has no array of bool in it.
      const auto unpacked = std::make_shared<TypedBuffer<T>>();
      for (const bool element : *elements) unpacked->push_back(element);
      rows = {{unpacked->data(), unpacked->size(), false}, unpacked};
    } else {
      rows = {{const_cast<T*>(elements->data()), elements->size(), false}, elements};
    }
    return Dataset<T>(add_collection(std::move(context), element_type<T>(), std::move(rows)));
  }
}

template <class T>
Dataset<T> cast(const Flow& rows) {
  if constexpr (!Element<T>) {
    return reject<Mistake::Reported, T>();
  } else {
    return Dataset<T>(steps::cast(rows, element_type<T>()));
  }
}

template <class T>
auto cache(const Dataset<T>& input) {
  if constexpr (keeping_mistake<T>() != Mistake::None) {
    return reject<keeping_mistake<T>(), T>();
  } else {
    return Dataset<Owned<T>>(steps::cache(detail::owned(input).flow()));
  }
}

}  // namespace detail
}  // namespace DALANG_API dalang
