// The rewrites: changes that are always good, so that no cost is asked. One pass, one file.
#pragma once

#include "optimizer/optimizer.h"

namespace dalang {

/// Inlines what is reused only once, and drops columns that only rename another.
void remove_aliases(Plan& plan);
/// Folds constants, fixes `now()`, and brings conditions into a normal form.
void simplify_expressions(Plan& plan, const OptimizerOptions& options);
/// Moves predicates towards the scans, infers more across joins, and turns joins into simpler kinds.
void push_filters(Plan& plan);
/// Turns correlated joins into plain ones.
void decorrelate(Plan& plan);
/// Drops the checks of joins that cannot need them.
void simplify_joins(Plan& plan);
void push_limits(Plan& plan);
/// Gives each scan the filters above it that its platform can evaluate.
void push_into_scans(Plan& plan, const OptimizerOptions& options);
/// Narrows each node to the columns that are used. Earlier passes rely on nodes that output all they can.
void prune_columns(Plan& plan);
/// Makes the root output exactly the plan's outputs, in their order.
void order_outputs(Plan& plan);

/// Runs all passes in order, and returns the names of those that changed the plan.
std::vector<std::string> rewrite(Plan& plan, const OptimizerOptions& options);

}  // namespace dalang
