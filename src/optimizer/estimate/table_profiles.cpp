#include "optimizer/estimate/table_profiles.h"

#include <algorithm>
#include <cmath>

#include "optimizer/estimate/distribution.h"
#include "optimizer/estimate/expression_profile.h"

namespace dalang {
namespace {

constexpr double kNumberingSlack = 0.05;
/// Past this, a sample of a table's blocks meets few of a column's values, and each of them many times.
constexpr double kClustered = 0.9;

/// The columns whose values decide how many rows some operator gives.
ColumnSet compared_columns(const Nodes& nodes) {
  ColumnSet compared;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const auto add = [&](const ExprPtr& expr) { collect_columns(*expr, compared); };
    const auto add_sources = [&](const std::vector<Computed>& definitions) {
      for (const auto& [column, expr] : definitions) {
        if (compared.contains(column.id)) add(expr);
      }
    };
    std::visit(Overloaded{
                   [&](const Project& project) { add_sources(project.computed); },
                   [&](const Reuse& reuse) { add_sources(reuse.columns); },
                   [&](const Aggregate& aggregate) {
                     for (const auto& group : aggregate.groups) add(group.expr);
                     for (const auto& call : aggregate.calls) {
                       if (compared.contains(call.column.id)) std::ranges::for_each(call.args, add);
                     }
                   },
                   [&](const SetOperation& set) {
                     for (size_t c = 0; c < set.columns.size(); ++c) {
                       if (!compared.contains(set.columns[c].id)) continue;
                       for (const auto& sources : set.sources) add(sources[c]);
                     }
                   },
                   [](const Sort&) {},
                   [](const Window&) {},
                   [](const Extension&) {},
                   [](const Results&) {},
                   [](const RawSql&) {},
                   [&](const auto&) { for_each_expr((*node)->op, add); },
               },
               (*node)->op);
  }
  return compared;
}

std::vector<TableUse> table_uses(const Nodes& nodes) {
  const ColumnSet compared = compared_columns(nodes);
  std::vector<TableUse> uses;
  const auto add = [](std::vector<size_t>& fields, size_t field) {
    if (std::ranges::count(fields, field) == 0) fields.push_back(field);
  };
  for (const auto& node : nodes) {
    const auto* scan = node->as<Scan>();
    if (scan == nullptr) continue;
    auto use = std::ranges::find(uses, scan->table, &TableUse::table);
    if (use == uses.end()) use = uses.insert(use, {scan->table, {}, {}});
    for (size_t i = 0; i < scan->columns.size(); ++i) {
      add(use->fields, scan->fields[i]);
      if (compared.contains(scan->columns[i].id)) add(use->compared, scan->fields[i]);
    }
  }
  return uses;
}

/// The number of fields in the table's shortest key if `field` is one of them, or 1 if it is a key by itself; else 0.
size_t key_size(const SourceTable& table, size_t field) {
  const Index* shortest = nullptr;
  for (const auto& index : table.indexes) {
    if (!index.unique || index.fields.empty()) continue;
    if (index.fields == std::vector{field}) return 1;
    if (shortest == nullptr || index.fields.size() < shortest->fields.size()) shortest = &index;
  }
  return shortest != nullptr && std::ranges::count(shortest->fields, field) > 0 ? shortest->fields.size() : 0;
}

ColumnProfile field_profile(const SourceTable& table, const TableStatistics& statistics, size_t field) {
  static const ColumnStatistics nothing;
  const Type& type = table.fields[field].type;
  const ColumnStatistics& known = statistics.columns.empty() ? nothing : statistics.columns[field];
  return column_profile(type, known, statistics.rows, key_size(table, field));
}

using TableField = std::pair<const SourceTable*, size_t>;

/// The tables' fields that the plan's joins equate.
std::vector<std::pair<TableField, TableField>> joined_fields(const Nodes& nodes) {
  std::map<ColumnId, TableField> sources;
  const auto source_of = [&](const ExprPtr& expr) -> const TableField* {
    const auto* ref = without_casts(*expr).as<ColumnRef>();
    const auto found = ref != nullptr ? sources.find(ref->id) : sources.end();
    return found != sources.end() ? &found->second : nullptr;
  };
  const auto pass_on = [&](const std::vector<Computed>& definitions) {
    for (const auto& [column, expr] : definitions) {
      if (const TableField* source = source_of(expr)) sources[column.id] = *source;
    }
  };
  std::vector<std::pair<TableField, TableField>> pairs;
  for (const auto& node : nodes) {
    std::visit(Overloaded{
                   [&](const Scan& scan) {
                     for (size_t i = 0; i < scan.columns.size(); ++i) {
                       sources[scan.columns[i].id] = {scan.table.get(), scan.fields[i]};
                     }
                   },
                   [&](const Project& project) { pass_on(project.computed); },
                   [&](const Reuse& reuse) { pass_on(reuse.columns); },
                   [&](const Aggregate& aggregate) { pass_on(aggregate.groups); },
                   [&](const Join& join) {
                     for (const auto& condition : join.conditions) {
                       const TableField* a = condition->calls("=") ? source_of(condition->args[0]) : nullptr;
                       const TableField* b = a != nullptr ? source_of(condition->args[1]) : nullptr;
                       if (b != nullptr) pairs.insert(pairs.end(), {{*a, *b}, {*b, *a}});
                     }
                   },
                   [](const auto&) {},
               },
               node->op);
  }
  return pairs;
}

}  // namespace

ColumnProfile column_profile(const Type& type, const ColumnStatistics& known, const Cardinality& rows,
                             size_t key_size) {
  ColumnProfile column = unknown_column(type, rows.expected);
  column.null_fraction = std::clamp(known.null_fraction.value_or(0), 0.0, 1.0);
  if (type.fixed_bytes() == 0 && known.average_bytes) column.bytes = *known.average_bytes + 4;
  if (known.min && known.max && std::isfinite(*known.max - *known.min) && *known.min <= *known.max) {
    column.min = known.min;
    column.max = known.max;
  }

  column.key_size = key_size;
  column.measured = column.key_size == 1 || known.distinct || type == TypeId::Boolean;
  if (column.key_size == 1) {
    column.distinct = std::max(column.table_rows * (1 - column.null_fraction), 1.0);
  } else if (type == TypeId::Boolean) {
    column.distinct = 2;
  } else if (known.distinct) {
    column.distinct = std::clamp(*known.distinct, 1.0, column.distinct);
    if (*known.distinct >= rows.high) column.key_size = 1;
  } else if (column.min && is_discrete(type)) {
    const double span = *column.max - *column.min + 1;
    // A range with just one value for each row is no chance: the rows are numbered.
    column.measured = std::abs(span - column.distinct) <= kNumberingSlack * span;
    column.distinct = std::clamp(span, 1.0, column.distinct);
  }
  column.domain = column.table_distinct = column.distinct;
  column.distribution = Distribution::of(known, type, column.distinct);
  return column;
}

TableProfiles::TableProfiles(const Nodes& nodes, const OptimizerOptions& options) {
  const std::vector<TableUse> uses = table_uses(nodes);
  if (uses.empty()) return;
  std::vector<TableStatistics> statistics = options.statistics(uses);
  for (size_t i = 0; i < uses.size(); ++i) tables_[uses[i].table.get()].statistics = std::move(statistics.at(i));
  correct_foreign_keys(nodes);
}

/// A database that counts a clustered column's values in a sample finds far too few. If such a column is joined to a
/// key and spans its range, the key's rows are the better count.
void TableProfiles::correct_foreign_keys(const Nodes& nodes) {
  constexpr double kFewValues = 10'000;
  for (const auto& [from, to] : joined_fields(nodes)) {
    TableStatistics& referring = tables_.at(from.first).statistics;
    if (referring.columns.empty()) continue;
    ColumnStatistics& column = referring.columns[from.second];
    if (column.clustering < kClustered || column.distinct.value_or(0) < kFewValues || !column.min || !column.max)
      continue;
    const ColumnProfile key = field_profile(*to.first, statistics(*to.first), to.second);
    if (key.key_size != 1 || key.distinct > referring.rows.expected || referring.blocks > 0) continue;
    column.distinct = std::max(*column.distinct, key.distinct * key.share_within(*column.min, *column.max).values);
  }
}

Profile TableProfiles::whole_table(const Scan& scan) {
  Table& table = tables_.at(scan.table.get());
  Profile result{table.statistics.rows, {}};
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    const auto [known, is_new] = table.columns.try_emplace(scan.fields[i]);
    if (is_new) known->second = field_profile(*scan.table, table.statistics, scan.fields[i]);
    (result.columns[scan.columns[i].id] = known->second).origin = scan.columns[0].id;
  }
  return result;
}

}  // namespace dalang
