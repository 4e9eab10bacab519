// A fragment of one server, rewritten so that another can run it over foreign tables.
//
// postgres_fdw sends the first server whatever it takes to mean the same there. It goes by the columns that we
// declare, so a column that only looks like its declaration is read through an expression that is never sent.
#pragma once

#include "connection.h"
#include "dalang/platform/platform.h"

namespace dalang::postgres {

struct ForeignFragment {
  Fragment fragment;
  Statements tables;  ///< They create the foreign tables, which are temporary.
};

/// `server` names the foreign server, and starts the tables' names. Throws SourceError if the fragment has a part that
/// could mean something else on another server.
ForeignFragment over_foreign_tables(const Fragment& fragment, const std::string& server);

}  // namespace dalang::postgres
