// The steps that read stored rows.
#pragma once

#include "dalang/dataflow/step.h"
#include "dalang/plan/custom.h"
#include "program/cache.h"

namespace dalang {

/// SQL such as `read_csv('x.csv', "skip" = 2)`.
std::string reader_call(std::string_view function, const std::string& path, const Arguments& options);

/// What SQL would write after FROM for a `table` step or one that reads files, or else nothing. Throws QueryError.
std::optional<std::string> from_clause(const Step& step);

/// A source of a filled cache's rows.
std::shared_ptr<const CustomOperator> cached_rows(const Cache::Contents& contents);

}  // namespace dalang
