#pragma once

#include "dalang/dataflow/mistakes.h"

namespace DALANG_API dalang {

template <class T>
struct Broadcast {
  Flow rows;
};

/// An argument that reaches the function as a `const std::vector<T>&` of all the dataset's elements. They are held in
/// memory, once for all threads.
///
///   points.map([](const Point& point, const std::vector<Point>& centers) { ... }, dalang::broadcast(centers))
template <class T>
Broadcast<T> broadcast(const Dataset<T>& dataset) {
  return {dataset.flow()};
}

}  // namespace DALANG_API dalang
