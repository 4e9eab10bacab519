// Our types and values in the server's SQL.
//
// Text is a binary string of UTF-8 there, which compares by bytes and has no padding. A Boolean is 0 or 1, a FLOAT a
// double that is exactly a float, and a TIMESTAMPTZ a DATETIME in UTC. A DATE may stand for the timestamp at its start.
#pragma once

#include "dalang/sqlgen/dialect.h"

namespace dalang::mysql {

constexpr int kMaxScale = 30;

/// What follows AS in a cast. Nothing for a type that the server lacks.
Sql cast_type(const Type& type);
/// Nothing for a value that the server cannot hold, such as NaN or a date after 9999.
Sql value_literal(const Value& value, const Type& type);
/// The same for a row of INSERT, where text is in utf8mb4, so that a column converts it to its own character set.
Sql inserted_literal(const Value& value, const Type& type);
/// A string in utf8mb4, which reads the same under every sql_mode.
std::string text_literal(std::string_view text);

/// `value`, but the statement fails if `misfit` is true. The server has no function that raises, so this overflows.
std::string guarded(std::string_view misfit, std::string_view value);
/// Whether the server's message for a failed statement is that of guarded().
bool is_guard_failure(std::string_view reason);
/// Text as a string whose functions count characters, and back.
std::string as_characters(std::string_view text);
std::string as_bytes(std::string_view string);

}  // namespace dalang::mysql
