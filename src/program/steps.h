// Making, walking and rewriting the steps of a program.
#pragma once

#include <set>

#include "dalang/dataflow/step.h"

namespace dalang::steps {

/// A step whose inputs are destroyed without recursion, so that a chain of any length can be dropped. A `cache`
/// gets its Cache here.
StepPtr make(Step step);

/// Each step once, inputs before the steps that read them. It does not recurse.
std::vector<const Step*> in_order(const std::vector<StepPtr>& roots);

/// The values that a step has for its `$name`s. Throws QueryError.
Arguments parameters_of(const Step& step);
void set_parameters(Step& step, const Arguments& parameters);

/// The `$name`s that have no value yet, as the texts spell them.
std::set<std::string> unbound_parameters(const std::vector<StepPtr>& roots);

/// The roots with values for the `$name`s that have none yet. Steps that this does not change stay shared, and values
/// that nothing needs are ignored.
std::vector<StepPtr> bind(const std::vector<StepPtr>& roots, const Arguments& parameters);

}  // namespace dalang::steps
