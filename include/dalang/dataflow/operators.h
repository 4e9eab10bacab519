// What the datasets' operators have that does not depend on their types: names, order, estimates and other forms.
#pragma once

#include "dalang/dataflow/step.h"
#include "dalang/dataflow/travel.h"

namespace DALANG_API dalang {
namespace detail {

/// Makes objects that share some state. It is one type for all kernels, so a kernel costs no std::function of its own.
template <class Interface>
struct Factory {
  std::unique_ptr<Interface> (*make)(const std::shared_ptr<const void>& state);
  std::shared_ptr<const void> state;

  std::unique_ptr<Interface> operator()() const { return make(state); }
};

/// Makes each Made from the state if it takes any.
template <class Interface, class Made>
Factory<Interface> factory(std::shared_ptr<const void> state = nullptr) {
  const auto make = []([[maybe_unused]] const std::shared_ptr<const void>& shared) {
    if constexpr (std::is_default_constructible_v<Made>) {
      return std::unique_ptr<Interface>(new Made());
    } else {
      return std::unique_ptr<Interface>(new Made(shared));
    }
  };
  return {make, std::move(state)};
}

using KernelBody = decltype(native::Kernel::body);
using ElementTypes = std::initializer_list<const ElementType*>;

native::Kernel make_kernel(KernelBody body, ElementTypes inputs, const ElementType& output);
/// Marks it as calling a function, whose arguments are broadcasts of these types, or null for plain values.
native::Kernel with_function(native::Kernel kernel, ElementTypes arguments);

/// `name` is that of a method of Dataset, or `condition`.
CustomOperator make_operator(std::string_view name, native::Kernel kernel);
Flow add_operator(CustomOperator op, const std::vector<Flow>& inputs);

struct TopSpec {
  size_t count;
  bool descending;
};
std::shared_ptr<const TopSpec> top_spec(std::string_view payload);

// Operators without a function. Most have a form that JSON can store, and some one that databases can run.
// They throw UsageError.

Flow add_collection(std::shared_ptr<ContextState> context, const ElementType& type, native::Collection collection);
/// `name` is `keys`, `values`, `owned`, `distinct`, `intersect`, `difference`, or a group's or a join's.
Flow add_named(std::string_view name, const KernelRecipe& recipe, const std::vector<Flow>& inputs);
Flow add_numbering(native::Kernel kernel, const Flow& input);
Flow add_sort(std::string_view name, native::Kernel kernel, const Flow& input, bool descending);
/// The recipe takes a payload for top_spec().
Flow add_top_k(const KernelRecipe& recipe, const Flow& input, int64_t count, bool descending, bool by_key);
Flow add_limit(const Flow& input, const ElementType& type, int64_t count);
Flow add_sample(const Flow& input, const ElementType& type, const native::Draw& draw);
Flow add_count(const Flow& input, const ElementType& type);
Flow add_union(const Flow& first, const Flow& second, const ElementType& type);
Flow rename(const Flow& input, const std::vector<std::string>& names);

}  // namespace detail
}  // namespace DALANG_API dalang
