#pragma once

#include "dalang/dataflow/rows.h"

namespace DALANG_API dalang {

template <class T>
class Dataset;

/// What a name in a query stands for: a value, or rows.
struct Binding {
  Binding(std::string name, Argument value) : name(std::move(name)), value(std::move(value)) {}
  Binding(std::string name, const Rows& rows) : name(std::move(name)), value(rows.flow()) {}

  std::string name;
  std::variant<Argument, Flow> value;
};
using Bindings = std::vector<Binding>;

class Table : public Rows {
 public:
  using Rows::Rows;

  /// The rows as objects. A struct takes the columns that its members name, and no others are read.
  template <class T>
  Dataset<T> as() const;
  /// The same as `as<T>().collect()`.
  template <class T>
  std::vector<T> collect() const;
};

}  // namespace DALANG_API dalang
