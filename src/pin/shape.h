// The shape of a rewritten plan: all of it but its constants' values, its columns' ids and its names.
#pragma once

#include "optimizer/optimizer.h"
#include "pin/operators.h"

namespace dalang::pinning {

struct OperatorShape {
  NodePtr node;
  std::string digest;
  std::vector<std::pair<ConstantKey, Json>> constants;
};

/// Inputs before their readers.
using PlanShape = std::vector<OperatorShape>;

PlanShape shape_of(const NodePtr& root, const ProgramParts& parts);

/// What a table promises of its rows, by field.
struct Constraints {
  std::set<size_t> not_null;
  std::vector<std::vector<size_t>> unique;
};

/// Rewrites a plan as if its tables had only these constraints, so that one that is added later changes no shape.
/// `constraints` goes by the parts' tables. The result's tables are stand-ins, which no platform can scan.
NodePtr rewrite_under(Plan plan, const std::vector<Constraints>& constraints, const ProgramParts& parts,
                      OptimizerOptions options);

/// Its name and the start of its detail.
std::string operator_summary(const Node& node);

}  // namespace dalang::pinning
