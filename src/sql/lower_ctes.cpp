#include "sql/lower_ctes.h"

#include <algorithm>

#include "sql/lower_recursion.h"

namespace dalang {
namespace {

uint64_t index_of(const Json& cte) { return cte.at("table_index").get<uint64_t>(); }

Lowered with_all_columns(const NodePtr& node) { return {node, make_refs(node->columns)}; }

}  // namespace

void Ctes::define(const Json& cte, Lowered query) { defined_[index_of(cte)] = std::move(query); }

Lowered Ctes::recursive(const Json& cte, const Lowered& base, const std::function<Lowered()>& term) {
  if (!cte.at("key_targets").empty()) throw NotLowered("a recursive CTE with USING KEY");
  if (cte.at("ref_recurring")) throw NotLowered("a recursive CTE that reads its recurring table");
  Loop loop{.id = columns_.make_loop_id()};
  for (const auto& position : base.positions) loop.columns.push_back(columns_.copy(column_of(position)));
  open_[index_of(cte)] = loop;
  const Lowered step = term();
  open_.erase(index_of(cte));
  return with_all_columns(make_recursion(std::move(loop), base, step, cte.at("union_all"), columns_));
}

Lowered Ctes::reference(const Json& reference) {
  const auto index = reference.at("cte_index").get<uint64_t>();
  const Json& types = reference.at("chunk_types");
  if (const auto open = open_.find(index); open != open_.end()) {
    const auto has_type = [](const Column& column, const Json& type) { return column.type == lower_type(type); };
    const std::vector<Column>& columns = open->second.columns;
    if (!std::equal(columns.begin(), columns.end(), types.begin(), types.end(), has_type)) {
      throw NotLowered("a recursive CTE with a column of no type");
    }
    return with_all_columns(read_variable(open->second, LoopVariable::Kind::Current, columns_));
  }

  const auto found = defined_.find(index);
  if (found == defined_.end() || found->second.positions.size() != types.size()) throw NotLowered("a correlated CTE");
  Reuse reuse;
  Positions positions;
  for (const auto& position : found->second.positions) {
    const bool is_column = position && position->as<ColumnRef>() != nullptr;
    if (is_column) reuse.columns.push_back({columns_.copy(column_of(position)), position});
    positions.push_back(is_column ? make_ref(reuse.columns.back().column) : position);
  }
  return {make_node(std::move(reuse), {found->second.node}), std::move(positions)};
}

}  // namespace dalang
