// SQLite keeps a column's declared type as free text.
#pragma once

#include <optional>
#include <string_view>

#include "dalang/plan/type.h"

namespace dalang::sqlite {

/// The type that a column is read as. A declaration that says nothing known gives Text.
Type type_from_declaration(std::string_view declaration);

/// Whether SQLite turns numbers into text when it stores them in such a column.
bool has_text_affinity(std::string_view declaration);

/// What SQLite turns a value into when it stores it. INTEGER affinity stores as NUMERIC does.
enum class Affinity : uint8_t { None, Text, Numeric, Real };
Affinity affinity_of(std::string_view declaration, bool in_strict_table);

/// The n of VARCHAR(n) and its like, which SQLite does not enforce.
std::optional<size_t> declared_length(std::string_view declaration);

}  // namespace dalang::sqlite
