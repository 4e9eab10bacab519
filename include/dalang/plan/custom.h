// Operators that the core does not know. Dataflow operators and plugins' operators are both of this kind.
#pragma once

#include "dalang/plan/cardinality.h"
#include "dalang/plan/plan.h"

namespace DALANG_API dalang {

/// One way to run a custom operator. Each platform looks for the kind that it knows: the SQL engines for an SqlForm,
/// `native` for a native::Kernel.
class Implementation {
 public:
  virtual ~Implementation() = default;
};

/// The same rows from other operators, which the optimizer weighs against the operator itself.
struct Expansion : Implementation {
  /// `node` is the Extension. The result reads each of its inputs once, and defines its columns. It may be null.
  std::function<NodePtr(const NodePtr& node, ColumnFactory& columns)> expand;
  /// It is a way to reach a cluster. A search without one offers it only if no allowed platform takes the Extension.
  bool for_clusters = false;
};

struct CustomOperator {
  enum class Order : uint8_t {
    None,
    Kept,   ///< Its rows are in the order of its first input.
    Fixed,  ///< It sorts them.
  };

  std::string name;
  std::string detail;         ///< Its arguments, on one line.
  std::vector<Field> fields;  ///< Of its rows.
  /// For each input, the positions of the fields that it reads, in the order in which its implementations take them.
  /// With no entries, it reads them all.
  std::vector<std::vector<size_t>> reads;
  /// How many rows it gives, from those of its inputs. If empty, as many as its first input.
  std::function<Cardinality(const std::vector<Cardinality>& inputs)> estimate;
  Order order = Order::None;
  bool is_volatile = false;  ///< Whether two runs may give different rows. It is then never duplicated.
  /// Why its function cannot go to another process, if it has one that cannot.
  std::optional<std::string> stays_because;
  std::vector<std::shared_ptr<const Implementation>> implementations;

  template <class T>
  void add(T implementation) {
    implementations.push_back(std::make_shared<const T>(std::move(implementation)));
  }
  /// The first implementation of that kind which `accepts`, or null.
  template <class T, class Test>
  const T* find(const Test& accepts) const {
    for (const auto& implementation : implementations) {
      const auto* found = dynamic_cast<const T*>(implementation.get());
      if (found != nullptr && accepts(*found)) return found;
    }
    return nullptr;
  }
  template <class T>
  const T* find() const {
    return find<T>([](const T&) { return true; });
  }
};

/// The node for `op`, with new columns. `columns` are the columns of each input, in the order of its fields.
NodePtr make_extension(std::shared_ptr<const CustomOperator> op, Nodes inputs,
                       const std::vector<std::vector<Column>>& columns, Hints hints, ColumnFactory& factory);

}  // namespace DALANG_API dalang
