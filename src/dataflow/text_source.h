#pragma once

#include "dalang/argument.h"
#include "dalang/plan/custom.h"

namespace dalang::detail {

/// The operator that gives the lines of a file, a folder or a glob. It opens nothing until a job is planned.
std::shared_ptr<const CustomOperator> text_source(const Arguments& arguments);

}  // namespace dalang::detail
