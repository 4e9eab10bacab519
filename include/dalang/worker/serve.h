// Lets a C++ program be its own worker. docs/functions.md is the guide.
//
//   int main() {
//     dalang::worker::serve_if_worker({dalang::worker::map("square", [](int64_t n) { return n * n; })});
//     ...
#pragma once

#include <utility>

#include "dalang/dataset.h"

namespace DALANG_API dalang {
namespace worker {

/// What a function of whole batches is told.
struct BatchContext {
  struct Broadcasted {
    std::vector<Field> fields;
    std::vector<Batch> batches;
  };

  Arguments arguments;
  std::vector<Field> input;
  std::vector<Broadcasted> broadcasts;  ///< Empty when only the fields are asked for.
};

/// A function that plans call by name. map() and its kin make one.
struct NamedFunction {
  std::string name;
  std::vector<std::string> argument_names{};
  std::function<native::Kernel(const Arguments&)> kernel{};
  bool selects = false;  ///< The kernel gives a bool for each row, which says whether the row is kept.
  /// Without a kernel. See map_batches().
  std::function<std::vector<Field>(const BatchContext&)> fields{};
  std::function<Batch(const Batch&, const BatchContext&)> transform{};
};

/// Call it first in main(). In a process that was started as a worker, it serves these functions and those of the
/// program's datasets, and never returns. Otherwise it returns at once, and from then on a dataset's function may run
/// in a copy of this program. Throws UsageError if a name is empty or repeated.
void serve_if_worker(const std::vector<NamedFunction>& functions = {});

/// The same for a program that is only a worker. Run by hand, it says so and exits with status 2.
[[noreturn]] void serve(const std::vector<NamedFunction>& functions);

}  // namespace worker

namespace detail {

[[noreturn]] void throw_out_of_range(const std::string& argument, int64_t number);

template <class T>
T argument_as(const std::string& name, const Argument& value) {
  const Arguments one{{name, value}};
  if constexpr (std::same_as<T, bool>) {
    return one.flag(name);
  } else if constexpr (std::integral<T>) {
    const int64_t number = one.integer(name);
    if (!std::in_range<T>(number)) throw_out_of_range(name, number);
    return static_cast<T>(number);
  } else if constexpr (std::same_as<T, double>) {
    return one.number(name);
  } else if constexpr (std::same_as<T, std::string>) {
    return one.text(name);
  } else if constexpr (kForm<T> == Form::Optional) {
    return value == Argument() ? T() : T(argument_as<typename T::value_type>(name, value));
  } else {
    static_assert(kForm<T> == Form::Vector,
                  "dalang: an argument must be a bool, an integer, a double, a std::string, or an optional or a "
                  "vector of these");
    T items;
    for (const Argument& item : one.list(name)) items.push_back(argument_as<typename T::value_type>(name, item));
    return items;
  }
}

template <class T>
struct PlanArgument {
  using Declared = T;

  void add_name(std::vector<std::string>& names) const { names.push_back(name); }
  T read(const Arguments& given, int64_t& /*broadcasts*/) const {
    if (const auto found = given.find(name); found != given.end()) return argument_as<T>(name, found->second);
    if (!fallback) throw QueryError("the argument \"" + name + "\" is missing");
    return *fallback;
  }

  std::string name;
  std::optional<T> fallback;
};

template <class T>
struct PlanBroadcast {
  using Declared = Broadcast<T>;

  void add_name(std::vector<std::string>& /*names*/) const {}
  int64_t read(const Arguments& /*given*/, int64_t& broadcasts) const { return broadcasts++; }
};

template <class F, class... Further>
struct Served {
  static_assert(
      std::is_pointer_v<F> || requires { &F::operator(); },
      "dalang: a named function needs one signature, so its parameters cannot be auto");
  using Function = UserFunction<F, typename Further::Declared...>;
  using Input = std::remove_cvref_t<typename Function::template Declared<int64_t>::first>;

  template <Mistake kMistake, class T, template <class, class> class Body>
  static worker::NamedFunction make(std::string name, F function, const Further&... further) {
    worker::NamedFunction named{.name = std::move(name)};
    if constexpr (kMistake != Mistake::None) {
      reject<kMistake, T>();
    } else {
      (further.add_name(named.argument_names), ...);
      named.kernel = [function = std::move(function), further...]([[maybe_unused]] const Arguments& given) {
        [[maybe_unused]] int64_t broadcasts = 0;
        // Braces fix the order of evaluation, and so that of the broadcasts.
        std::tuple<F, StoredArgument<typename Further::Declared>...> all{function, further.read(given, broadcasts)...};
        return std::apply(Function::template Maker<Body<T, Function>>::make, std::move(all));
      };
    }
    return named;
  }
};

}  // namespace detail

namespace worker {

// A function's first parameter is an element type. A struct takes its columns by name, and any other type takes all
// columns by position. After the function come an argument() or a broadcast() for each of its further parameters.

/// The plan's argument of this name. Without a `fallback`, a plan must give it.
template <class T>
detail::PlanArgument<T> argument(std::string name, std::optional<T> fallback = std::nullopt) {
  return {std::move(name), std::move(fallback)};
}

/// The operator's next input after its first, which arrives as a `const std::vector<T>&`.
template <class T>
detail::PlanBroadcast<T> broadcast() {
  return {};
}

/// As Dataset::map.
template <class F, class... Further>
NamedFunction map(std::string name, F function, const Further&... further) {
  using Served = detail::Served<F, Further...>;
  using T = typename Served::Input;
  constexpr auto kMistake = detail::mapping_mistake<T, typename Served::Function>();
  return Served::template make<kMistake, T, detail::Mapper>(std::move(name), std::move(function), further...);
}

/// As Dataset::flat_map.
template <class F, class... Further>
NamedFunction flat_map(std::string name, F function, const Further&... further) {
  using Served = detail::Served<F, Further...>;
  using T = typename Served::Input;
  constexpr auto kMistake = detail::flattening_mistake<T, T, typename Served::Function>();
  return Served::template make<kMistake, T, detail::FlatMapper>(std::move(name), std::move(function), further...);
}

/// Keeps the rows for which it returns true, with all their columns.
template <class F, class... Further>
NamedFunction filter(std::string name, F predicate, const Further&... further) {
  using Served = detail::Served<F, Further...>;
  static_assert(std::same_as<detail::Mapped<typename Served::Input, typename Served::Function>, bool>,
                "dalang: the function must return bool");
  NamedFunction named = worker::map(std::move(name), std::move(predicate), further...);
  named.selects = true;
  return named;
}

/// Combines the values of equal keys, in rows of two columns. It is partial: each worker gives a key's total at least
/// once, so an aggregate must follow. Its operator needs `holds_rows`.
template <class Key, class F, class... Further>
NamedFunction reduce_by_key(std::string name, F reducer, const Further&... further) {
  using Served = detail::Served<F, Further...>;
  using V = typename Served::Input;
  using T = std::pair<Key, V>;
  constexpr auto kMistake =
      detail::first_of({detail::keeping_mistake<T>(), detail::reducing_mistake<T, V, typename Served::Function>()});
  return Served::template make<kMistake, T, detail::KeyReducer>(std::move(name), std::move(reducer), further...);
}

/// A function of whole batches of any types. `fields` gives those of its result, which `transform` must keep to.
inline NamedFunction map_batches(std::string name, std::function<std::vector<Field>(const BatchContext&)> fields,
                                 std::function<Batch(const Batch&, const BatchContext&)> transform) {
  return {.name = std::move(name), .fields = std::move(fields), .transform = std::move(transform)};
}

}  // namespace worker
}  // namespace DALANG_API dalang
