#include "sqlgen/select.h"

#include "dalang/text.h"

namespace dalang {

std::string Select::text(const std::vector<std::string>& items) const {
  std::string sql = "SELECT " + (items.empty() ? "1" : join(items, ", "));
  if (!from.empty()) sql += " FROM " + from;
  if (!where.empty()) sql += " WHERE " + join(where, " AND ");
  if (!group_by.empty()) sql += " GROUP BY " + group_by;
  if (!having.empty()) sql += " HAVING " + join(having, " AND ");
  for (size_t i = 0; i < order.size(); ++i) sql += (i == 0 ? " ORDER BY " : ", ") + order[i].sql + order[i].suffix;
  return sql + limit;
}

}  // namespace dalang
