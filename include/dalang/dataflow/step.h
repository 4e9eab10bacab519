// A program as the user built it: an immutable DAG of steps. Tables and datasets are views of one. Nothing in it is
// bound to a source, so each job lowers it to a plan afresh. It is the form that JSON plans store.
#pragma once

#include <functional>
#include <memory>

#include "dalang/argument.h"
#include "dalang/hints.h"

namespace DALANG_API dalang {

struct ContextState;
struct CustomOperator;
struct ElementType;
struct TextOrigin;
class Cache;

struct Step;
using StepPtr = std::shared_ptr<const Step>;

struct Step {
  /// A name from docs/plans.md, or of a plugin's operator. Empty for one that only `custom` describes.
  std::string op;
  Arguments arguments;
  std::vector<StepPtr> inputs;
  Hints hints;

  /// A dataset's operator. Its inputs' columns are exactly the fields of its kernel's input types. If `op` is set
  /// too, the two give the same rows, and JSON stores `op`.
  std::shared_ptr<const CustomOperator> custom;
  /// For `cast`, the type whose fields it gives.
  const ElementType* type = nullptr;
  /// For `cache`.
  std::shared_ptr<Cache> cache;
  /// What a JSON plan calls it, if it came from one. Errors name it so.
  std::string id{};
  /// For `sql` that was put together from the parts of a statement. Errors point into that.
  std::shared_ptr<const TextOrigin> origin{};
};

/// What a Table and a Dataset hold.
struct Flow {
  std::shared_ptr<ContextState> context;
  StepPtr step;
};

/// The operations that tables and datasets share. They throw UsageError, as for flows of different contexts.
namespace steps {

/// Completes `step` with its inputs, of which there is at least one.
Flow add(Step step, const std::vector<Flow>& inputs);
/// The same operator with the hints that are set here, and its own for the rest.
Flow hint(const Flow& flow, const Hints& hints);
/// The columns that `type` needs, by name for a struct and else by position, converted where that loses nothing.
Flow cast(const Flow& flow, const ElementType& type);
Flow cache(const Flow& flow);

struct LoopSpec {
  std::vector<Flow> initial;  ///< The first value of each variable. The result is the last value of the first.
  /// Called once, now. Takes the variables, and one row with the number of the iteration, and gives their next values.
  std::function<std::vector<Flow>(const std::vector<Flow>& variables, const Flow& iteration)> body;
  std::optional<int64_t> iterations;  ///< It ends after so many,
  std::optional<size_t> guard;        ///< or when this variable has no rows.
};
Flow loop(const LoopSpec& spec);
/// The iteration numbers of the loops whose bodies this thread is building, outermost first. A step that must run
/// again in each iteration, though its input stays the same, takes them as further inputs.
std::vector<Flow> open_iterations();

}  // namespace steps
}  // namespace DALANG_API dalang
