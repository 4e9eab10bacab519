// Paths and options of files, which must have their values before a query can be bound. These throw QueryError.
#pragma once

#include "dalang/argument.h"
#include "dalang/platform/embedded.h"
#include "sql/references.h"

namespace dalang {

/// The value of the expression whose tokens are from `first` up to `end`. It may have parameters, but no subquery.
/// A struct comes as a list of pairs, and a date or the like as text.
Argument evaluate_constant(const QueryText& text, size_t first, size_t end, const Arguments& parameters,
                           EmbeddedConnection& connection);
/// The same for one that must give a path.
std::string evaluate_path(const QueryText& text, size_t first, size_t end, const Arguments& parameters,
                          EmbeddedConnection& connection);

/// Gives `FROM $path` its path, and a call that reads files a text in which the arguments are plain constants.
void evaluate_file_arguments(TableReference& reference, const QueryText& text, const Arguments& parameters,
                             EmbeddedConnection& connection);

}  // namespace dalang
