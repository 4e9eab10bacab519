// JSON text, read strictly, and arguments in it.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "dalang/argument.h"

namespace dalang::plans {

/// Throws QueryError with the line and column, also for what JSON allows but a reader would have to guess at: a
/// repeated key, an integer beyond 64 signed bits, and nesting beyond `most_depth`.
nlohmann::json parse_strictly(std::string_view text, size_t most_depth);

/// Nothing unless the text is pairs of hexadecimal digits.
std::optional<std::string> from_hex(std::string_view hex);

/// Throws QueryError, which starts with `what`.
Argument read_argument(const nlohmann::json& json, const std::string& what);
/// On one line. `depth` lists and objects are around it. Throws UsageError if it nests too deeply.
std::string argument_json(const Argument& argument, size_t depth);

}  // namespace dalang::plans
