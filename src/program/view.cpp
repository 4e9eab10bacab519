#include "program/view.h"

#include <fmt/format.h>

#include <set>

#include "dalang/error.h"
#include "dalang/text.h"

namespace dalang {

Relation SqlView::with_names(Relation rows) const {
  if (columns.size() > rows.columns.size()) {
    throw QueryError(fmt::format("it names {} columns, and its query gives {}.", columns.size(), rows.columns.size()));
  }
  std::set<std::string> seen;
  for (size_t i = 0; i < rows.columns.size(); ++i) {
    const std::string wanted = i < columns.size() ? columns[i] : rows.columns[i].name;
    std::string& unique = rows.columns[i].name = wanted;
    for (int n = 1; !seen.insert(to_lower(unique)).second; ++n) unique = fmt::format("{}_{}", wanted, n);
  }
  return rows;
}

}  // namespace dalang
