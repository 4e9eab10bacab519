// Finding a relation's columns by name, and giving them other types without losing anything. These throw QueryError.
#pragma once

#include "sql/relation.h"

namespace dalang {

/// The position of the column of that name. Case is ignored, but an exact match wins.
size_t find_column(const Relation& rows, const std::string& name);
/// The columns with their types, for a message.
std::string list_columns(const std::vector<Field>& fields);

/// One column for each of `fields`: that of its name, or else that at its position, and then there must be no others.
/// A conversion either keeps a value or fails on it, except that doubles round. `target` is what needs the fields.
Relation convert(const Relation& rows, const std::vector<Field>& fields, bool by_name, const std::string& target,
                 ColumnFactory& columns);

}  // namespace dalang
