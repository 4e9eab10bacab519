#include "sql/own_names.h"

#include <algorithm>

#include "dalang/text.h"

namespace dalang {
namespace {

/// How the last field that Catalog::with_row_identity() adds is called, or starts.
constexpr std::string_view kIdentity = "dalang row";
constexpr const char* kWholeRow =
    "a whole row of the table that is written cannot be a value. List its columns, as in (t.a, t.b).";

/// For a line such as `Candidate bindings: "a", "b"`. Empty if none is left.
std::string without_own_candidates(std::string_view line) {
  const size_t first = line.find('"');
  std::vector<std::string> kept;
  for (std::string_view rest = line.substr(first); !rest.empty();) {
    const size_t end = std::min(rest.find("\", \""), rest.size() - 1) + 1;
    const std::string_view name = rest.substr(0, end);
    if (!name.starts_with("\"dalang ") && !name.starts_with("\"dalang_")) kept.emplace_back(name);
    rest.remove_prefix(std::min(end + 2, rest.size()));
  }
  return kept.empty() ? "" : std::string(line.substr(0, first)) + join(kept, ", ");
}

}  // namespace

void refuse_identity_in_values(const Json& bound, const std::vector<TableReference>& references) {
  const auto is_identified = [](const TableReference& reference) {
    return !reference.table->fields.empty() && reference.table->fields.back().name.starts_with(kIdentity);
  };
  if (std::ranges::none_of(references, is_identified)) return;
  // A member of a struct's type is a pair of its name and its type.
  for_each_object(bound, [](const Json& member) {
    if (text_of(member, "first").starts_with(kIdentity)) throw QueryError(kWholeRow);
  });
}

std::string without_own_names(const std::string& message) {
  if (message.starts_with("column \"dalang ") && message.find("GROUP BY") != std::string::npos) {
    return "an aggregate function cannot give the value for one row. Put it in a subquery.";
  }
  std::string shown;
  for (size_t start = 0, end = 0; start < message.size(); start = end + 1) {
    end = std::min(message.find('\n', start), message.size());
    std::string line = message.substr(start, end - start);
    if (trim(line).starts_with("Candidate ") && line.find('"') != std::string::npos) {
      line = without_own_candidates(line);
      if (line.empty()) continue;
    }
    shown += (start > 0 ? "\n" : "") + line;
  }
  return shown.find(kIdentity) == std::string::npos ? shown : kWholeRow;
}

}  // namespace dalang
