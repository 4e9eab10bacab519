// What CREATE VIEW keeps.
#pragma once

#include "dalang/dataflow/step.h"
#include "sql/relation.h"

namespace dalang {

/// The names in its query are looked up afresh wherever it is read.
struct SqlView {
  std::string name;
  std::vector<std::string> columns;  ///< New names for the first of the query's.
  StepPtr query;

  /// The query's rows under the view's column names, which differ in more than case. Throws QueryError.
  Relation with_names(Relation rows) const;
};

/// By their names in lower case.
using SqlViews = std::map<std::string, SqlView>;

}  // namespace dalang
