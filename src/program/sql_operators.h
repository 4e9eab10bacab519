// The relational operators that become a query over their inputs, so that they mean just what SQL does.
#pragma once

#include "dalang/dataflow/step.h"
#include "sql/relation.h"

namespace dalang {

/// What the query calls a step's input.
std::string input_name(size_t input);

/// `bind` turns the query into a plan. Throws QueryError.
Relation lower_through_sql(const Step& step, const std::vector<Relation>& inputs,
                           const std::function<Relation(const std::string& query)>& bind);

}  // namespace dalang
