#pragma once

#include "sql/statement.h"

namespace dalang {

/// Nothing unless the text starts with SET or RESET. DuckDB never sees these, and an error never shows their text,
/// which may hold a password.
std::optional<SetStatement> read_set_statement(const QueryText& text, const Arguments& parameters);

}  // namespace dalang
