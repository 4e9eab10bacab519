#pragma once

#include "dalang/job.h"
#include "sql/front_end.h"

namespace dalang {

/// The name of the source, for a target that open_table_writer() took.
std::string written_source(const TableTarget& target);

/// Finds the source that the name means, and has it check the write. Throws QueryError and SourceError.
std::unique_ptr<TableWriter> open_table_writer(const TableTarget& target, const std::vector<Field>& fields,
                                               const std::vector<NamedCatalog>& catalogs);

}  // namespace dalang
