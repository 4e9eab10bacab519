// Datasets: C++ objects that flow through your functions. docs/dataflow.md is the guide.
//
//   auto counts = context.read_text("book.txt")
//                     .flat_map([](const std::string& line) { return words_of(line); })
//                     .map([](std::string word) { return std::pair{std::move(word), int64_t{1}}; })
//                     .reduce_by_key(std::plus{})
//                     .collect();
#pragma once

// First, so that a compile error does not start with a long chain of includes.
#include "dalang/dataflow/mistakes.h"

#include "dalang/context.h"
#include "dalang/dataflow/flatten.h"
#include "dalang/dataflow/groups.h"
#include "dalang/dataflow/joins.h"
#include "dalang/dataflow/loops.h"
#include "dalang/dataflow/reductions.h"
#include "dalang/dataflow/sets.h"
#include "dalang/dataflow/sinks.h"
#include "dalang/dataflow/sorts.h"
#include "dalang/dataflow/sources.h"
#include "dalang/dataflow/subsets.h"
#include "dalang/dataflow/transforms.h"

namespace DALANG_API dalang {

/// Elements of type T that are not computed yet. It is a small immutable value: an operator gives a new dataset, and
/// nothing runs before a sink does. The concept Element says what T may be.
///
/// A function is anything that std::invoke can call. Many threads call it at once, through a const reference, and a
/// call may be repeated or left out. What it throws ends the job, as a FunctionError. It takes its element by const
/// reference, or by value, which moves the element where that is possible. After its own parameters it gets `args`:
/// a plain value as a const reference to a copy, and `broadcast(dataset)` as a `const std::vector<U>&`.
///
/// Below, a dataset of pairs is one of `pair<K, V>`, and `other` is one of U, or of `pair<K, W>`. Keys and elements
/// compare by value, member by member. An operator that must keep a std::string_view gives a std::string for it.
template <class T>
class Dataset : public Rows {
 public:
  using value_type = T;

  /// For rows whose columns are exactly T's. Table::as() makes them so.
  explicit Dataset(Flow flow) : Rows(std::move(flow)) {
    static_assert(Element<T> || detail::kIsInvalid<T>,
                  "dalang: a dataset holds numbers, strings, and optionals, vectors, pairs, tuples and structs");
  }
  /// Keeps one compile error from causing more, which is why it is implicit.
  template <class U>
  Dataset(const Dataset<detail::Invalid<U>>& rejected) : Dataset(rejected.flow()) {}

  // Element by element. These keep the order.

  /// What `function(element, args...)` returns.
  template <class F, class... Args>
  [[nodiscard]] auto map(F function, Args... args) const {
    return detail::map(*this, std::move(function), std::move(args)...);
  }
  /// The contents of the range or optional that `function(element, args...)` returns, or all that
  /// `function(element, Emit<U>& emit, args...)` emits.
  template <class F, class... Args>
  [[nodiscard]] auto flat_map(F function, Args... args) const {
    return detail::flat_map(*this, std::move(function), std::move(args)...);
  }
  /// Like flat_map, but each call gets a `std::vector<T>`: a run of elements, never empty, that may end anywhere.
  template <class F, class... Args>
  [[nodiscard]] auto map_partitions(F function, Args... args) const {
    return detail::map_partitions(*this, std::move(function), std::move(args)...);
  }
  /// The elements for which `predicate(element, args...)` is true.
  template <class F, class... Args>
  [[nodiscard]] Dataset filter(F predicate, Args... args) const {
    return detail::filter(*this, std::move(predicate), std::move(args)...);
  }
  /// `pair<K, T>`: each element under `key(element, args...)`.
  template <class F, class... Args>
  [[nodiscard]] auto key_by(F key, Args... args) const {
    return detail::key_by(*this, std::move(key), std::move(args)...);
  }
  /// For pairs: each key, with what `function(value, args...)` returns.
  template <class F, class... Args>
  [[nodiscard]] auto map_values(F function, Args... args) const {
    return detail::map_values(*this, std::move(function), std::move(args)...);
  }
  /// The first of each pair.
  [[nodiscard]] auto keys() const { return detail::side<0>(*this); }
  /// The second of each pair.
  [[nodiscard]] auto values() const { return detail::side<1>(*this); }
  /// `pair<int64_t, T>`: each element under its position, from 0.
  [[nodiscard]] auto zip_with_id() const { return detail::zip_with_id(*this); }
  /// `Owned<T>`: the elements with a std::string for each std::string_view.
  [[nodiscard]] auto owned() const { return detail::owned(*this); }

  // Subsets and order. A count or a size that is negative throws UsageError.

  /// The first `count` elements. What comes before it stops once they are known.
  [[nodiscard]] Dataset limit(int64_t count) const { return detail::limit(*this, count); }
  /// Random elements. With a seed, each run draws the same ones. In a loop's body, each iteration draws afresh.
  [[nodiscard]] auto sample(const Sample& method, std::optional<uint64_t> seed = {}) const {
    return detail::sample(*this, method.draw_, seed);
  }
  /// Sorts, stably.
  [[nodiscard]] auto sort(SortOrder order = SortOrder::Ascending) const { return detail::sort(*this, order); }
  /// Sorts by `key(element, args...)`, stably.
  template <class F, class... Args>
  [[nodiscard]] auto sort_by(F key, SortOrder order = SortOrder::Ascending, Args... args) const {
    return detail::sort_by(key_by(std::move(key), std::move(args)...), order);
  }
  /// The `count` greatest elements, greatest first; with Ascending, the least. It never holds all the elements.
  [[nodiscard]] auto top_k(int64_t count, SortOrder order = SortOrder::Descending) const {
    return detail::top_k(*this, count, order);
  }
  /// Likewise by `key(element, args...)`. Which of the elements with equal keys it takes is not fixed.
  template <class F, class... Args>
  [[nodiscard]] auto top_k(int64_t count, F key, SortOrder order = SortOrder::Descending, Args... args) const {
    return detail::top_k_by(key_by(std::move(key), std::move(args)...), count, order);
  }

  // Aggregates. A reducer, `T(T, T, args...)`, must be associative and commutative.

  /// One element: the number of elements.
  [[nodiscard]] Dataset<int64_t> count() const { return detail::count(*this); }
  /// One element, which combines them all. None if there are none.
  template <class F, class... Args>
  [[nodiscard]] Dataset reduce(F reducer, Args... args) const {
    return detail::reduce(*this, std::move(reducer), std::move(args)...);
  }
  /// For pairs, `pair<K, V>`: each key, with its values combined.
  template <class F, class... Args>
  [[nodiscard]] auto reduce_by_key(F reducer, Args... args) const {
    return detail::reduce_by_key(*this, std::move(reducer), std::move(args)...);
  }
  /// `pair<K, T>`: the same as `key_by(key).reduce_by_key(reducer, args...)`.
  template <class Key, detail::Callable F, class... Args>
  [[nodiscard]] auto reduce_by_key(Key key, F reducer, Args... args) const {
    return detail::reduce_by_key(key_by(std::move(key)), std::move(reducer), std::move(args)...);
  }
  /// One element: a `vector<T>` of them all, even if that is empty.
  [[nodiscard]] auto group() const { return detail::group(*this); }
  /// For pairs, `pair<K, vector<V>>`: each key, with its values.
  [[nodiscard]] auto group_by_key() const { return detail::group_by_key(*this); }
  /// `pair<K, vector<T>>`: the same as `key_by(key, args...).group_by_key()`.
  template <class F, class... Args>
  [[nodiscard]] auto group_by(F key, Args... args) const {
    return detail::group_by_key(key_by(std::move(key), std::move(args)...));
  }

  // Joins of pairs, on their keys. The table is built from `other`, so make that the smaller one.

  /// `pair<K, pair<V, W>>` for each match.
  template <class U>
  [[nodiscard]] auto join(const Dataset<U>& other) const {
    return detail::join<JoinType::Inner, detail::Keys::Kept>(*this, other);
  }
  /// `pair<K, pair<V, optional<W>>>`: the matches, and this side's pairs that have none.
  template <class U>
  [[nodiscard]] auto left_join(const Dataset<U>& other) const {
    return detail::join<JoinType::Left, detail::Keys::Kept>(*this, other);
  }
  /// `pair<K, pair<optional<V>, W>>`: the matches, and the other side's pairs that have none.
  template <class U>
  [[nodiscard]] auto right_join(const Dataset<U>& other) const {
    return detail::join<JoinType::Right, detail::Keys::Kept>(*this, other);
  }
  /// `pair<K, pair<optional<V>, optional<W>>>`: the matches, and both sides' pairs that have none.
  template <class U>
  [[nodiscard]] auto full_join(const Dataset<U>& other) const {
    return detail::join<JoinType::Full, detail::Keys::Kept>(*this, other);
  }
  /// The pairs whose key is in `other`.
  template <class U>
  [[nodiscard]] auto semi_join(const Dataset<U>& other) const {
    return detail::join<JoinType::Semi, detail::Keys::Kept>(*this, other);
  }
  /// The pairs whose key is not in `other`.
  template <class U>
  [[nodiscard]] auto anti_join(const Dataset<U>& other) const {
    return detail::join<JoinType::Anti, detail::Keys::Kept>(*this, other);
  }
  /// `pair<K, pair<vector<V>, vector<W>>>`: each key of either side, with its values in both.
  template <class U>
  [[nodiscard]] auto co_group(const Dataset<U>& other) const {
    return detail::co_group(*this, other);
  }

  // The same joins for any elements, on `key(element, args...)` and `other_key(other's element, args...)`.

  /// `pair<T, U>`
  template <class U, class F, class G, class... Args>
  [[nodiscard]] auto join(const Dataset<U>& other, F key, G other_key, const Args&... args) const {
    return detail::join_by<JoinType::Inner>(*this, other, std::move(key), std::move(other_key), args...);
  }
  /// `pair<T, optional<U>>`
  template <class U, class F, class G, class... Args>
  [[nodiscard]] auto left_join(const Dataset<U>& other, F key, G other_key, const Args&... args) const {
    return detail::join_by<JoinType::Left>(*this, other, std::move(key), std::move(other_key), args...);
  }
  /// `pair<optional<T>, U>`
  template <class U, class F, class G, class... Args>
  [[nodiscard]] auto right_join(const Dataset<U>& other, F key, G other_key, const Args&... args) const {
    return detail::join_by<JoinType::Right>(*this, other, std::move(key), std::move(other_key), args...);
  }
  /// `pair<optional<T>, optional<U>>`
  template <class U, class F, class G, class... Args>
  [[nodiscard]] auto full_join(const Dataset<U>& other, F key, G other_key, const Args&... args) const {
    return detail::join_by<JoinType::Full>(*this, other, std::move(key), std::move(other_key), args...);
  }
  /// T
  template <class U, class F, class G, class... Args>
  [[nodiscard]] auto semi_join(const Dataset<U>& other, F key, G other_key, const Args&... args) const {
    return detail::join_by<JoinType::Semi>(*this, other, std::move(key), std::move(other_key), args...);
  }
  /// T
  template <class U, class F, class G, class... Args>
  [[nodiscard]] auto anti_join(const Dataset<U>& other, F key, G other_key, const Args&... args) const {
    return detail::join_by<JoinType::Anti>(*this, other, std::move(key), std::move(other_key), args...);
  }
  /// `pair<K, pair<vector<T>, vector<U>>>`
  template <class U, class F, class G, class... Args>
  [[nodiscard]] auto co_group(const Dataset<U>& other, F key, G other_key, const Args&... args) const {
    return detail::co_group_by(*this, other, std::move(key), std::move(other_key), args...);
  }
  /// `pair<T, U>` for each element with each of the other's.
  template <class U>
  [[nodiscard]] auto cartesian(const Dataset<U>& other) const {
    return detail::cartesian(*this, other);
  }

  // Sets.

  /// Each element once.
  [[nodiscard]] auto distinct() const { return detail::distinct(*this); }
  /// The elements of both, with their duplicates.
  [[nodiscard]] Dataset union_all(const Dataset& other) const { return detail::union_all(*this, other); }
  /// Each element that is in both, once.
  [[nodiscard]] auto intersect(const Dataset& other) const { return detail::intersect(*this, other); }
  /// Each element that is not in `other`, once.
  [[nodiscard]] auto difference(const Dataset& other) const { return detail::difference(*this, other); }

  // Loops. This dataset is the first state, and the result is the last. `body` is called once, now, to describe an
  // iteration; it may take one more `Dataset<int64_t>`, whose one element is the iteration's number, from 0. Whatever
  // does not depend on its parameters is computed only once. Loops may nest.

  /// `state = body(state)`, so many times.
  template <class Body>
  [[nodiscard]] Dataset repeat(int64_t iterations, Body&& body) const {
    return detail::repeat(*this, iterations, body);
  }
  /// `do state = body(state) while (condition(state, args...))`. The condition gets the elements as a vector. The body
  /// may instead return a std::pair of the state and a convergence dataset, which the condition then gets.
  template <class Body, class F, class... Args>
  [[nodiscard]] Dataset do_while(Body&& body, F condition, std::optional<int64_t> max_iterations = {},
                                 Args... args) const {
    return detail::do_while(*this, body, std::move(condition), max_iterations, std::move(args)...);
  }
  /// `while (condition(convergence, args...)) tie(state, convergence) = body(state, convergence)`.
  template <class C, class Body, class F, class... Args>
  [[nodiscard]] Dataset loop(const Dataset<C>& convergence, Body&& body, F condition,
                             std::optional<int64_t> max_iterations = {}, Args... args) const {
    return detail::loop(*this, convergence, body, std::move(condition), max_iterations, std::move(args)...);
  }

  // Planning.

  /// The first job that computes these elements keeps them for later jobs, while this dataset or one made from it
  /// lives.
  [[nodiscard]] auto cache() const { return detail::cache(*this); }
  /// Names the last operator, for `explain` and for errors.
  [[nodiscard]] Dataset named(const std::string& name) const { return hint({.name = name}); }
  /// Tells the optimizer about the last operator.
  [[nodiscard]] Dataset hint(const Hints& hints) const { return Dataset(steps::hint(flow(), hints)); }

  // Other views of the same rows.

  /// Its columns are a struct's members, `first` and `second` of a pair, `_0`, `_1`... of a tuple, or else `value`.
  [[nodiscard]] Table as_table() const { return Table(flow()); }
  /// With these names for the columns.
  [[nodiscard]] Table as_table(const std::vector<std::string>& names) const {
    return Table(detail::rename(flow(), names));
  }
  /// The same as `as_table().as<U>()`.
  template <class U>
  [[nodiscard]] Dataset<U> as() const {
    return as_table().template as<U>();
  }

  // Sinks, for Context::job(). Rows has those for files and tables.

  /// Replaces the contents of a `std::vector<Owned<T>>`, which must outlive the job, once the job has succeeded.
  template <class U>
  [[nodiscard]] Sink to_vector(std::vector<U>& elements) const {
    return detail::to_vector(*this, elements);
  }
  /// Calls `callback(element)` while the job runs: in order, one call at a time, on any thread. It may be mutable.
  template <class F>
  [[nodiscard]] Sink to_callback(F callback) const {
    return detail::to_callback("to_callback", *this, std::move(callback));
  }

  // Each of these runs a job, and throws Error.

  /// A `std::vector<Owned<T>>` of the elements.
  [[nodiscard]] auto collect() const { return detail::collect(*this); }
  /// The only element, as of count() or reduce(). Throws DataError if there is none, or more than one.
  [[nodiscard]] auto single() const { return detail::single(*this); }
  /// Calls `callback` as to_callback() does.
  template <class F>
  void for_each(F callback) const {
    detail::to_callback("for_each", *this, std::move(callback)).job().run();
  }
  /// For strings: writes each as a line.
  void write_text(const std::filesystem::path& path) const { detail::write_text(*this, path); }

 private:
  using JoinType = detail::JoinType;
};

template <class T>
Dataset<T> Context::collection(std::vector<T> elements) const {
  return collection(std::make_shared<const std::vector<T>>(std::move(elements)));
}

template <class T>
Dataset<T> Context::collection(std::initializer_list<T> elements) const {
  return collection(std::vector<T>(elements));
}

template <std::same_as<char> Char>
Dataset<std::basic_string<Char>> Context::collection(std::initializer_list<const Char*> elements) const {
  return collection(std::vector<std::basic_string<Char>>(elements.begin(), elements.end()));
}

template <class T>
Dataset<T> Context::collection(const std::shared_ptr<const std::vector<T>>& elements) const {
  return detail::collection(state_, elements);
}

template <class T>
Dataset<T> Context::collection(std::shared_ptr<std::vector<T>> elements) const {
  return collection(std::shared_ptr<const std::vector<T>>(std::move(elements)));
}

template <class T>
Dataset<T> Table::as() const {
  return detail::cast<T>(flow());
}

template <class T>
std::vector<T> Table::collect() const {
  return detail::collect_as<T>(flow());
}

}  // namespace DALANG_API dalang
