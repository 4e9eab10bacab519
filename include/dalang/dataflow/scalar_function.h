// C++ functions in SQL.
//
//   context.add_function("initial", [](std::string_view name) { return name.substr(0, 1); });
//   context.sql("SELECT initial(name) FROM people").print();
#pragma once

#include <functional>

#include "dalang/context.h"
#include "dalang/dataflow/codec.h"

namespace DALANG_API dalang {

/// A function with its types erased. Context::add_function makes one from a lambda.
struct ScalarFunction {
  std::string name;              ///< Letters, digits and underscores. Case does not matter.
  std::vector<Type> parameters;  ///< These and the result are carrier types.
  Type result;
  /// Takes a column for each parameter, NULLs included, and gives one column with as many rows. Many threads call it.
  /// What it throws becomes a FunctionError.
  std::function<Batch(const Batch& arguments)> call;
  bool is_volatile = false;  ///< Equal arguments can give different results, so it is called once for each row.
};

namespace detail {

/// How a value of SQL is held for a parameter or a result of type T.
template <class T>
using Nullable = std::conditional_t<kForm<T> == Form::Optional, T, std::optional<T>>;

/// Overwrites `objects` with one column of `arguments`.
void decode_argument(const Batch& arguments, size_t position, const Codec& codec, void* objects);

template <class Parameter>
class ArgumentColumn {
 public:
  using Held = std::remove_cvref_t<Parameter>;

  static const Codec& codec() { return codec_of<Nullable<Held>>(); }

  ArgumentColumn(const Batch& arguments, size_t position) : values_(static_cast<size_t>(arguments.rows())) {
    detail::decode_argument(arguments, position, codec(), values_.data());
  }

  bool fits(size_t row) const { return kForm<Held> == Form::Optional || values_[row].has_value(); }
  Parameter&& take(size_t row) {
    if constexpr (kForm<Held> == Form::Optional) {
      return static_cast<Parameter&&>(values_[row]);
    } else {
      return static_cast<Parameter&&>(*values_[row]);
    }
  }

 private:
  std::vector<Nullable<Held>> values_;
};

template <class Result, class... Parameters, class F, size_t... I>
Batch call_on_rows(const F& function, const Batch& arguments, std::index_sequence<I...> /*positions*/) {
  [[maybe_unused]] std::tuple<ArgumentColumn<Parameters>...> columns{ArgumentColumn<Parameters>(arguments, I)...};
  std::vector<Nullable<Owned<Result>>> results(static_cast<size_t>(arguments.rows()));
  for (size_t row = 0; row < results.size(); ++row) {
    if (!(std::get<I>(columns).fits(row) && ...)) continue;
    results[row] = dalang::to_owned(function(std::get<I>(columns).take(row)...));
  }
  return codec_of<Nullable<Owned<Result>>>().encode({results.data(), results.size()}, true);
}

template <class R, class... Parameters>
struct Signature {};

template <class F, class R, class... Parameters>
ScalarFunction erase_function(const std::string& name, F function, Signature<R, Parameters...> /*signature*/) {
  using Result = std::remove_cvref_t<R>;
  constexpr bool kTakesElements = (Element<std::remove_cvref_t<Parameters>> && ...);
  constexpr bool kIsConst = std::is_invocable_v<const F&, Parameters...>;
  static_assert(kTakesElements, "dalang: each parameter of a function in SQL must have a type that a dataset can hold");
  static_assert(Ownable<Result>, "dalang: a function in SQL must return a type that a dataset can keep");
  static_assert(kIsConst, "dalang: many threads call a function at once, so it must not be mutable");
  if constexpr (kTakesElements && Ownable<Result> && kIsConst) {
    // Shared, since a std::function cannot hold what cannot be copied.
    auto call = [shared = std::make_shared<const F>(std::move(function))](const Batch& arguments) {
      return detail::call_on_rows<Result, Parameters...>(*shared, arguments, std::index_sequence_for<Parameters...>{});
    };
    return {name,
            {ArgumentColumn<Parameters>::codec().fields()[0].type...},
            codec_of<Nullable<Owned<Result>>>().fields()[0].type,
            std::move(call)};
  } else {
    return {};
  }
}

template <class R, class... P>
Signature<R, P...> signature_of(R (*)(P...));
template <class R, class C, class... P>
Signature<R, P...> signature_of(R (C::*)(P...) const);
template <class R, class C, class... P>
Signature<R, P...> signature_of(R (C::*)(P...));

}  // namespace detail

template <class F>
void Context::add_function(const std::string& name, F function) {
  if constexpr (std::is_pointer_v<F> && requires { detail::signature_of(function); }) {
    add_function(detail::erase_function(name, function, decltype(detail::signature_of(function)){}));
  } else if constexpr (requires { detail::signature_of(&F::operator()); }) {
    add_function(detail::erase_function(name, std::move(function), decltype(detail::signature_of(&F::operator())){}));
  } else {
    static_assert(sizeof(F) == 0, "dalang: a function in SQL needs one signature, so its parameters cannot be auto");
  }
}

}  // namespace DALANG_API dalang
