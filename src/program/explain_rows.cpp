#include "program/explain_rows.h"

#include <nlohmann/json.hpp>
#include <sstream>

#include "program/values.h"

namespace dalang {

Relation explain_rows(const Report& report, bool as_json, ColumnFactory& columns) {
  // Without line breaks, a value needs no escapes in a table.
  std::istringstream text(as_json ? nlohmann::ordered_json::parse(explain_json(report)).dump() : explain_text(report));
  Argument::List rows;
  for (std::string line; std::getline(text, line);) {
    if (!line.empty()) rows.emplace_back(Argument::List{line});
  }
  return lower_values({{"plan", TypeId::Text}}, rows, columns);
}

}  // namespace dalang
