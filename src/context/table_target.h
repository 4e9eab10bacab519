// The tables that a job writes, and the sources that they are in.
#pragma once

#include "context/job_sessions.h"
#include "context/statement_write.h"
#include "dalang/job.h"

namespace dalang {

struct WriteTarget {
  size_t sink = 0;
  std::string given;  ///< The name as the user gave it.
  StatementWrite write;

  /// These are set by locate(). There is no source if the name tells none, and none has the table.
  const RegisteredInstance* source = nullptr;
  TableName name;
};

/// Those of the sinks that go to tables.
std::vector<WriteTarget> table_targets(const std::vector<Sink>& sinks);

/// Finds the source that the name means. It calls `catalogs` only if the name does not start with its source.
/// Throws QueryError and SourceError.
void locate(WriteTarget& target, const ContextState& context, const SqlViews& views,
            const std::function<std::vector<NamedCatalog>()>& catalogs);

/// Throws the QueryError for a target without a source.
[[noreturn]] void ask_for_source(const WriteTarget& target, const ContextState& context);

}  // namespace dalang
