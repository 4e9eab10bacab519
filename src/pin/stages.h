// The stages of a placed plan, to JSON and back.
#pragma once

#include "optimizer/optimizer.h"
#include "pin/operators.h"

namespace dalang::pinning {

/// Adds "stages", "results", "notes" and "estimate" to the document.
void write_stages(const PlacedPlan& plan, const ProgramParts& parts, const Spelling& spelling, Json& document);

/// Throws QueryError if they do not fit each other, or if a platform is missing, may not compute, or refuses an
/// operator or a channel.
PlacedPlan read_stages(const Json& document, const ProgramParts& parts, const Json& constants,
                       const std::vector<PlatformChoice>& platforms);

}  // namespace dalang::pinning
