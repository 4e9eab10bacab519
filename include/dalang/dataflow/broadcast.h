#pragma once

#include "dalang/dataflow/mistakes.h"

namespace DALANG_API dalang {

template <class T>
struct Broadcast {
  Flow rows;
};

/// An argument that reaches the function as a `const std::vector<T>&` of all the dataset's elements. They are held in
/// memory, once for all threads, and in the dataset's order if it has one.
///
///   points.map([](const Point& point, const std::vector<Point>& centers) { ... }, dalang::broadcast(centers))
template <class T>
Broadcast<T> broadcast(const Dataset<T>& dataset) {
  return {dataset.flow()};
}

template <class T>
struct BroadcastOne : Broadcast<T> {};

/// The same for a dataset with exactly one element, as of count() or reduce(), which arrives as a `const T&`. With any
/// other number, a call fails the job.
template <class T>
BroadcastOne<T> broadcast_one(const Dataset<T>& dataset) {
  return {{dataset.flow()}};
}

}  // namespace DALANG_API dalang
