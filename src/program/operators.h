// The named operators: what inputs and arguments each takes.
#pragma once

#include "dalang/dataflow/step.h"
#include "dalang/platform/plugin.h"

namespace dalang {

/// Checks a step's name, number of inputs, arguments and hints, as far as that needs no columns. Throws QueryError,
/// which says what is wrong but not in which step.
void check_step(const Step& step, const std::vector<Plugin>& plugins);

/// What is wrong with the hints, if anything.
std::optional<std::string> hints_fault(const Hints& hints);

bool is_builtin_operator(std::string_view op);
/// The operator of that name that a plugin brings, or null.
const OperatorKind* plugin_operator(std::string_view op, const std::vector<Plugin>& plugins);

/// The pieces of SQL among a step's arguments.
std::vector<std::string> sql_texts(const Step& step);

}  // namespace dalang
