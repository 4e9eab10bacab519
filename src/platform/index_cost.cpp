#include "platform/index_cost.h"

#include <algorithm>
#include <cmath>

#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"
#include "platform/expression_cost.h"

namespace dalang {
namespace {

/// What is left of a search in an index, when the last one ended on the same page.
constexpr double kNearProbeShare = 0.15;
/// Fetching a row that lies next to the last one, relative to one that lies anywhere.
constexpr double kNeighbourShare = 0.08;
constexpr double kPageBytes = 8192;
constexpr double kIndexEntryBytes = 24;

/// How many of `places` are hit by so many throws at random.
double places_hit(double throws, double places) { return places * -std::expm1(-throws / std::max(places, 1.0)); }

/// Searches of one index.
struct Search {
  double probes;
  double rows;  ///< That all of them find.
  bool in_key_order = false;
  bool from_same_rows = false;  ///< Each key was just read from this table, in the same column.
};

class IndexPricer {
 public:
  IndexPricer(const NodePtr& node, const RelationalProfile& profile, Estimates& estimates)
      : scan_(*node->as<Scan>()),
        table_(estimates.table(*scan_.table)),
        profile_(profile),
        passing_(passing_share(node, estimates)) {}

  const Scan& scan() const { return scan_; }
  const TableStatistics& table() const { return table_; }
  double passing() const { return passing_; }

  /// As it is, or in a wider integer type, which engines compare with the index's own.
  bool is_field(const Expr& expr, size_t field) const {
    const bool widens = expr.as<Cast>() != nullptr && expr.type.is_integer() && expr.args[0]->type.is_integer() &&
                        !step_can_raise(expr);
    const auto* ref = (widens ? *expr.args[0] : expr).as<ColumnRef>();
    if (ref == nullptr) return false;
    const auto found = std::ranges::find(scan_.columns, ref->id, &Column::id);
    return found != scan_.columns.end() && scan_.fields[found - scan_.columns.begin()] == field;
  }

  Cost cost(const Index& index, const Search& search) const {
    const double index_bytes = table_.rows.expected * kIndexEntryBytes;
    const double far_probes = search.in_key_order ? places_hit(search.probes, index_bytes / kPageBytes) : search.probes;
    Cost cost{
        .cpu_ns = profile_.index_probe * (far_probes + kNearProbeShare * (search.probes - far_probes)) +
                  search.rows * (profile_.index_row * kNeighbourShare + scanned_row_cost(scan_, passing_, profile_)),
        .disk_bytes = bytes_read(search.probes, index_bytes) + search.rows * kIndexEntryBytes};
    if (covers(index)) return cost;

    // A jump is a fetch that does not go on from the last row.
    const double clustering = table_.columns.empty() ? 0 : table_.columns[index.fields[0]].clustering;
    const double runs = std::min(search.probes, search.rows);
    const double scattered = 1 - clustering * clustering;
    const double jumps = runs * (search.from_same_rows ? scattered : 1) + (search.rows - runs) * scattered;
    const double page_visits = search.in_key_order ? places_hit(jumps, table_.bytes / kPageBytes) : jumps;
    cost.cpu_ns += profile_.index_row * (page_visits + kNearProbeShare * (jumps - page_visits));
    const double row_bytes = table_.bytes / std::max(table_.rows.expected, 1.0);
    cost.disk_bytes += std::min(bytes_read(jumps, table_.bytes) + search.rows * row_bytes, table_.bytes);
    return cost;
  }

 private:
  bool covers(const Index& index) const {
    return std::ranges::all_of(scan_.fields, [&](size_t field) { return std::ranges::count(index.fields, field) > 0; });
  }

  /// A block is paid for when it is first touched, so a few scattered rows cost far more each than many do.
  double bytes_read(double touches, double bytes) const {
    return profile_.block_bytes * places_hit(touches, bytes / std::max(profile_.block_bytes, 1.0));
  }

  const Scan& scan_;
  const TableStatistics& table_;
  const RelationalProfile& profile_;
  double passing_;
};

/// Text is compared by bytes, which is seldom the order of its index.
bool is_range(const Expr& test) {
  return is_comparison(test) && !test.calls("<>") && test.args[0]->type != TypeId::Text;
}

/// The scan's filters that the index can answer: equalities on its first fields, then a range on one more.
Exprs index_conditions(const IndexPricer& pricer, const Index& index) {
  Exprs usable;
  for (size_t field : index.fields) {
    bool fixed = false;
    for (const auto& filter : pricer.scan().filters) {
      const bool equality = filter->calls("=") || filter->calls("in");
      if (!(equality || is_range(*filter)) || !pricer.is_field(*filter->args[0], field) ||
          !columns_of(*filter->args[1]).empty())
        continue;
      usable.push_back(filter);
      fixed |= equality;
    }
    if (!fixed) break;
  }
  return usable;
}

/// Whether the node's rows can only have been sent to the platform.
bool comes_from_elsewhere(const NodePtr& node, const std::string& platform) {
  const auto is_at_home = [&](const NodePtr& leaf) {
    return leaf->is<Scan>() && leaf->as<Scan>()->table->platform == platform;
  };
  if (node->is<Reuse>()) return std::ranges::none_of(post_order(node), is_at_home);
  return !is_at_home(node) &&
         std::ranges::all_of(node->inputs, [&](const NodePtr& input) { return comes_from_elsewhere(input, platform); });
}

/// Whether a column of the node is that field of the table, as a scan below gave it.
bool is_read_from(const Node& node, ColumnId column, const SourceTable& table, size_t field) {
  const auto position = std::ranges::find(node.columns, column, &Column::id);
  if (position == node.columns.end() || node.is<Reuse>()) return false;
  const auto* scan = node.as<Scan>();
  if (scan == nullptr) {
    return std::ranges::any_of(node.inputs,
                               [&](const NodePtr& input) { return is_read_from(*input, column, table, field); });
  }
  return scan->table.get() == &table &&
         scan->fields[std::ranges::find(scan->columns, column, &Column::id) - scan->columns.begin()] == field;
}

/// The rows that one probe finds, if the index starts with some of the keys.
std::optional<double> rows_per_key(const IndexPricer& pricer, const Index& index, const NodePtr& join, size_t side,
                                   const Exprs& keys, Estimates& estimates) {
  const TableStatistics& table = pricer.table();
  double distinct = 1;
  size_t covered = 0;
  for (size_t field : index.fields) {
    const auto key = std::ranges::find_if(keys, [&](const ExprPtr& equality) {
      return equality->calls("=") && pricer.is_field(*equality->args[side], field);
    });
    if (key == keys.end()) break;
    const auto known = table.columns.empty() ? std::nullopt : table.columns[field].distinct;
    distinct *= known ? *known : estimates.distinct(join->inputs[side], *(*key)->args[side]);
    ++covered;
  }
  if (covered == 0) return std::nullopt;
  if (index.unique && covered == index.fields.size()) return 1;
  const double by_columns = table.rows.expected / std::max(distinct, 1.0);
  if (covered < keys.size() || join->as<Join>()->kind != JoinKind::Inner) return std::max(by_columns, 1.0);
  // The join's own estimate knows when the keys depend on each other.
  const double found = estimates.rows(join).expected / std::max(pricer.passing(), 1e-9);
  const double by_join = found / std::max(estimates.rows(join->inputs[1 - side]).expected, 1.0);
  return std::max({by_columns, covered > 1 ? by_join : 0, 1.0});
}

/// Whether the join compares the index's first field with values of its other input.
bool bounds_index(const IndexPricer& pricer, const Index& index, const Node& join, size_t side) {
  const ColumnSet own = ids_of(join.inputs[side]->columns);
  const ColumnSet other = ids_of(join.inputs[1 - side]->columns);
  return std::ranges::any_of(join.as<Join>()->conditions, [&](const ExprPtr& condition) {
    const ExprPtr test = oriented_comparison(condition, own, other);
    return test && is_range(*test) && pricer.is_field(*test->args[0], index.fields[0]);
  });
}

}  // namespace

double passing_share(const NodePtr& node, Estimates& estimates) {
  const double stored = estimates.table(*node->as<Scan>()->table).rows.expected;
  return std::min(estimates.rows(node).expected / std::max(stored, 1.0), 1.0);
}

std::vector<Method> index_scans(const NodePtr& node, const RelationalProfile& profile, Estimates& estimates) {
  const IndexPricer pricer(node, profile, estimates);
  std::vector<Method> methods;
  for (const auto& index : pricer.scan().table->indexes) {
    const Exprs usable = index_conditions(pricer, index);
    if (usable.empty()) continue;
    const double found = pricer.table().rows.expected * estimates.selectivity(pricer.scan(), usable);
    methods.push_back({.cost = pricer.cost(index, {1, found, profile.sorts_lookups}), .uses_index = true});
  }
  return methods;
}

std::vector<Method> index_lookups(const NodePtr& node, size_t side, const std::string& platform,
                                  const RelationalProfile& profile, Estimates& estimates) {
  const auto* scan = node->inputs[side]->as<Scan>();
  if (scan == nullptr || scan->table->platform != platform || scan->table->indexes.empty()) return {};
  const IndexPricer pricer(node->inputs[side], profile, estimates);
  const Exprs keys = join_keys(*node);
  const double probes = estimates.rows(node->inputs[1 - side]).expected;
  const bool in_order = profile.sorts_lookups && comes_from_elsewhere(node->inputs[1 - side], platform);
  std::vector<Method> methods;
  for (const auto& index : scan->table->indexes) {
    if (const auto each = rows_per_key(pricer, index, node, side, keys, estimates)) {
      // A join that only asks whether there is a match stops at the first.
      const bool stops =
          side == 1 && node->as<Join>()->kind != JoinKind::Inner && node->as<Join>()->kind != JoinKind::Left;
      const double found = stops ? std::min(*each, 2 / std::max(pricer.passing(), 1e-9)) : *each;
      const bool same_rows = std::ranges::any_of(keys, [&](const ExprPtr& key) {
        const auto* ref = key->args[1 - side]->as<ColumnRef>();
        return ref != nullptr && is_read_from(*node->inputs[1 - side], ref->id, *scan->table, index.fields[0]);
      });
      methods.push_back({pricer.cost(index, {probes, probes * found, in_order, same_rows}), side});
    } else if (keys.empty() && probes <= 1 && bounds_index(pricer, index, *node, side)) {
      const double found = estimates.rows(node).expected / std::max(pricer.passing(), 1e-9);
      methods.push_back({pricer.cost(index, {1, found, profile.sorts_lookups}), side});
    }
  }
  return methods;
}

}  // namespace dalang
