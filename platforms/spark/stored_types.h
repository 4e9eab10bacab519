// The types of Spark's own tables and files, as types of the plan.
#pragma once

#include <optional>
#include <string_view>

#include "dalang/plan/type.h"

namespace dalang::spark {

/// Nothing if the plan has no such type, as for VARIANT and intervals, or it holds one. Collations and lengths of text
/// are passed over.
std::optional<Type> type_from_ddl(std::string_view ddl);

/// Whether a column of the type reads back with that very type.
bool is_stored_as_it_is(const Type& type);
/// The type that a new column for such values reads back with, if Spark has one that holds them.
std::optional<Type> stored_type(const Type& type);

}  // namespace dalang::spark
