// Arguments as JSON text, in the form that plans and the worker protocol share. docs/plans.md has it under "Values".
#pragma once

#include "dalang/argument.h"

namespace DALANG_API dalang {

/// Throws UsageError if its lists nest too deeply.
std::string argument_to_json(const Argument& argument);
/// Throws QueryError.
Argument argument_from_json(std::string_view json);

}  // namespace DALANG_API dalang
