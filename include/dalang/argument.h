// Plain values: the arguments of named operators, and the parameters of queries.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "dalang/export.h"

namespace DALANG_API dalang {

/// NULL, a boolean, a number, text, a value of another SQL type, or a list of these.
class Argument {
 public:
  using List = std::vector<Argument>;
  struct Typed {
    std::string type;
    std::string text;
    bool operator==(const Typed&) const = default;
  };
  using Variant = std::variant<std::nullptr_t, bool, int64_t, double, std::string, List, Typed>;

  // NOLINTBEGIN(google-explicit-constructor): plain values are arguments
  Argument(std::nullptr_t = nullptr) {}
  template <std::integral T>
  Argument(T number) {
    if constexpr (std::same_as<T, bool>) {
      value_ = number;
    } else if constexpr (std::unsigned_integral<T>) {
      value_ = checked(number);
    } else {
      value_ = int64_t{number};
    }
  }
  Argument(double number) : value_(number) {}
  Argument(const char* text) : value_(std::string(text)) {}
  Argument(std::string_view text) : value_(std::string(text)) {}
  Argument(std::string text) : value_(std::move(text)) {}
  template <class T>
  Argument(const std::vector<T>& items) : value_(List(items.begin(), items.end())) {}
  // NOLINTEND(google-explicit-constructor)

  /// What `text` gives when it is cast to `type`: `typed("DATE", "2024-01-31")`, `typed("DECIMAL(3,2)", "9.99")`.
  /// Throws UsageError unless `type` is words, with one or two numbers in brackets at most.
  static Argument typed(std::string type, std::string text);

  const Variant& value() const { return value_; }
  bool operator==(const Argument&) const = default;

 private:
  /// Throws UsageError if it does not fit.
  static int64_t checked(uint64_t number);

  Variant value_;
};

/// Arguments by name.
class Arguments : public std::map<std::string, Argument, std::less<>> {
 public:
  using map::map;

  /// These throw QueryError, naming the argument, if it is missing or of another kind. An integer is a number too.
  bool flag(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  double number(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  const Argument::List& list(std::string_view name) const;
  std::vector<std::string> texts(std::string_view name) const;
  /// Throws QueryError, with the nearest of `names`, if there is an argument of any other name.
  void allow_only(const std::vector<std::string>& names) const;
};

}  // namespace DALANG_API dalang
