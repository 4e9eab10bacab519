// How Python functions run: as operators, in this process or in workers, and as scalar functions of SQL.
#pragma once

#include <nanobind/nanobind.h>

#include "dalang/error.h"
#include "dalang/platform/plugin.h"

namespace dalang::python {

/// Adds `add_step` and `add_scalar_function` to the module, which must already have `Flow` and `Context`.
void bind_functions(nanobind::module_& module);

/// The platform `python`, which every context that Python makes must have.
Plugin python_plugin();

/// What the user's function raised, with its traceback, for `__cause__`. None if nothing is known of it. The caller
/// holds the GIL.
nanobind::object cause_of(const FunctionError& error);

}  // namespace dalang::python
