// SQLite keeps a column's declared type as free text.
#pragma once

#include <string_view>

#include "dalang/plan/type.h"

namespace dalang::sqlite {

/// The type that a column is read as. A declaration that says nothing known gives Text.
Type type_from_declaration(std::string_view declaration);

/// Whether SQLite turns numbers into text when it stores them in such a column.
bool has_text_affinity(std::string_view declaration);

}  // namespace dalang::sqlite
