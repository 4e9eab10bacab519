// What a pinned plan keeps of its program: enough to know it again, and to run it.
#pragma once

#include "pin/operators.h"
#include "pin/pin.h"

namespace dalang::pinning {

/// A digest for each step and for each view that is read. Parameters' values, blanks and comments do not count.
Json steps_json(const PinnedJob& job);
/// The values of the parameters that the program uses.
Json parameters_json(const PinnedJob& job);
bool tells_the_time(const Plan& plan);
/// A digest of the rows that lowering wrote into the plan. Those of SHOW and DESCRIBE come from the catalogs.
std::string inline_rows_digest(const Plan& plan);

/// The lowered program's tables and functions, each once.
ProgramParts parts_of(const PinnedJob& job);
Json functions_json(const Functions& functions);

/// `source`, or else a text that gives the job's program. Null if there is none.
Json source_json(const PinnedJob& job, const std::optional<ProgramText>& source);
std::optional<ProgramText> read_source(const Json& document);

}  // namespace dalang::pinning
