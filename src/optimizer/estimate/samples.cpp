#include "optimizer/estimate/samples.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_set>

#include "dalang/plan/effects.h"
#include "optimizer/estimate/selectivity.h"

namespace dalang {
namespace {

/// Filters are probed if the ends of their interval are this many times apart, and this many rows.
constexpr double kVagueFactor = 5;
constexpr double kVagueRows = 100;
/// A probe is worth these shares of its own scan's time and of all the plan's, which a small table's filter can decide.
constexpr double kShareOfScan = 0.04;
constexpr double kShareOfPlan = 0.02;
constexpr double kLeastWorthMs = 1;
constexpr double kMostWorthMs = 100;
/// Roughly what scanning a row and each of its values takes.
constexpr double kDatabaseRowNs = 80;
constexpr double kEmbeddedRowNs = 2;
constexpr double kValueNs = 4;

/// The same text for the same filter in any scan of the table.
std::string filter_text(const Scan& scan, const ExprPtr& filter) {
  Substitution by_field;
  for (size_t i = 0; i < scan.columns.size(); ++i) {
    by_field[scan.columns[i].id] = make_ref({0, scan.columns[i].type, "#" + std::to_string(scan.fields[i])});
  }
  return to_string(*substitute(filter, by_field));
}

std::set<std::string> filter_texts(const Scan& scan) {
  std::set<std::string> texts;
  for (const auto& filter : scan.filters) texts.insert(filter_text(scan, filter));
  return texts;
}

bool combines_inputs(const Node& node) { return node.inputs.size() > 1 && !node.is<Results>(); }

/// Whether it is work that a database and this process could both do.
bool can_move(const Node& node) {
  return node.is<Aggregate>() || node.is<Window>() || node.is<Sort>() || node.is<Filter>() || node.is<Extension>();
}

bool is_vague(const Selectivity& guess) { return guess.high > kVagueFactor * guess.low; }

/// A sample of a file's blocks misjudges bounds on the columns that order it, which its statistics judge well.
Scan without_known_bounds(Scan scan, const TableStatistics& statistics, const Profile& table) {
  ColumnSet ordering;
  for (size_t i = 0; i < scan.columns.size() && !statistics.columns.empty(); ++i) {
    if (statistics.columns[scan.fields[i]].clustering > 0.5) ordering.insert(scan.columns[i].id);
  }
  std::erase_if(scan.filters, [&](const ExprPtr& filter) {
    ColumnProfiles columns = table.columns;
    return uses_only(*filter, ordering) && apply_predicates({filter}, columns, table.rows.expected).confidence > 0.5;
  });
  return scan;
}

/// Weighs each by how narrow its interval is.
Selectivity blend(const Selectivity& guess, const Cardinality& probed, double rows) {
  const auto share = [&](double count) { return std::clamp(count / rows, 0.0, 1.0); };
  Selectivity seen{share(probed.expected), share(probed.low), share(probed.high), probed.confidence};
  if (seen.low >= seen.high) return seen;
  if (seen.share <= 0 || seen.low <= 0) {
    // A sample without a hit only bounds the rows.
    seen.share = std::clamp(guess.share, seen.share / 2, std::max(seen.share, seen.high / 4));
    return seen;
  }
  const auto weight = [](const Selectivity& s) {
    return std::pow(std::log(s.high / std::max(s.low, s.high * 1e-3)), -2);
  };
  const double trust = weight(seen) / (weight(seen) + weight(guess));
  seen.share = std::clamp(std::pow(seen.share, trust) * std::pow(guess.share, 1 - trust), seen.low, seen.high);
  return seen;
}

}  // namespace

bool leaves_doubt(const std::optional<Cardinality>& recalled) {
  // A row or two make no difference.
  return !recalled || recalled->high + 2 > kVagueFactor * (recalled->low + 2);
}

Samples::Samples(const Nodes& nodes, const OptimizerOptions& options, TableProfiles& tables) : options_(options) {
  if (options.probe) probe_filters(nodes, tables);
  if (options.try_function) find_deciding_functions(nodes);
}

bool Samples::is_embedded(const SourceTable& table) const {
  return std::ranges::any_of(options_.platforms, [&](const PlatformChoice& choice) {
    return choice.embedded && choice.platform->name() == table.platform;
  });
}

bool Samples::has_database(const Nodes& nodes) const {
  return std::ranges::any_of(
      nodes, [&](const NodePtr& node) { return node->is<Scan>() && !is_embedded(*node->as<Scan>()->table); });
}

void Samples::probe_filters(const Nodes& nodes, TableProfiles& tables) {
  const auto has = [&](bool (*test)(const Node&)) {
    return std::ranges::any_of(nodes, [&](const NodePtr& node) { return test(*node); });
  };
  const bool joins = has(combines_inputs);
  if (!joins && !has(can_move)) return;
  const auto scan_ms = [&](const Scan& scan) {
    const TableStatistics& table = tables.statistics(*scan.table);
    const double row_ns = (is_embedded(*scan.table) ? kEmbeddedRowNs : kDatabaseRowNs) +
                          kValueNs * static_cast<double>(scan.columns.size());
    return table.rows.expected * table.scan_factor * row_ns / 1e6;
  };
  double plan_ms = 0;
  for (const auto& node : nodes) plan_ms += node->is<Scan>() ? scan_ms(*node->as<Scan>()) : 0;
  // Without a database, only the order of the joins is at stake.
  const double stake = has_database(nodes) ? 1 : 0.5;

  std::deque<Scan> scans;
  std::vector<FilterProbe> probes;
  std::vector<Probed> asked;
  for (const auto& node : nodes) {
    const auto* scan = node->as<Scan>();
    if (scan == nullptr || scan->filters.empty() || (!joins && is_embedded(*scan->table))) continue;
    const double worth_ms = stake * std::max(kShareOfScan * scan_ms(*scan), kShareOfPlan * plan_ms);
    if (worth_ms < kLeastWorthMs || is_volatile(*make_and(scan->filters))) continue;
    const Profile table = tables.whole_table(*scan);
    const auto guess_at = [&](const Scan& part) {
      ColumnProfiles columns = table.columns;
      return apply_predicates(part.filters, columns, table.rows.expected);
    };
    const Cardinality rows = table.rows * guess_at(*scan);
    if (rows.high < kVagueRows || (options_.recall && !leaves_doubt(options_.recall(node, rows).rows))) continue;
    if (is_embedded(*scan->table)) {
      scan = &scans.emplace_back(without_known_bounds(*scan, tables.statistics(*scan->table), table));
    }
    Probed question{scan->table.get(), filter_texts(*scan), guess_at(*scan)};
    const auto same = [&](const Probed& other) {
      return other.table == question.table && other.filters == question.filters;
    };
    if (!is_vague(question.selectivity) || std::ranges::any_of(asked, same)) continue;
    probes.push_back({scan, std::min(worth_ms, kMostWorthMs)});
    asked.push_back(std::move(question));
  }
  if (probes.empty()) return;

  const auto answers = options_.probe(probes);
  for (size_t i = 0; i < asked.size(); ++i) {
    const double rows = tables.statistics(*asked[i].table).rows.expected;
    if (!answers.at(i) || !std::isfinite(answers[i]->high)) continue;
    asked[i].selectivity = blend(asked[i].selectivity, *answers[i], rows);
    probed_.push_back(std::move(asked[i]));
  }
}

std::optional<Selectivity> Samples::selectivity(const Scan& scan, const Exprs& predicates, const Profile& table) const {
  const Probed* best = nullptr;
  Exprs best_rest;
  for (const Probed& probed : probed_) {
    if (probed.table != scan.table.get() || probed.filters.size() > predicates.size()) continue;
    Exprs rest;
    std::set<std::string> found;
    for (const auto& predicate : predicates) {
      const std::string text = filter_text(scan, predicate);
      if (!probed.filters.contains(text) || !found.insert(text).second) rest.push_back(predicate);
    }
    if (found.size() < probed.filters.size() || (best != nullptr && rest.size() >= best_rest.size())) continue;
    best = &probed;
    best_rest = std::move(rest);
  }
  if (best == nullptr) return std::nullopt;
  ColumnProfiles columns = table.columns;
  return best->selectivity * apply_predicates(best_rest, columns, table.rows.expected);
}

/// A function's rows matter if they go on to a join, or to relational work that a database might do.
void Samples::find_deciding_functions(const Nodes& nodes) {
  const bool in_database = has_database(nodes);
  std::unordered_set<const Node*> deciding;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const auto* extension = (*node)->as<Extension>();
    const bool decides = deciding.contains(node->get());
    if (decides && extension != nullptr && !extension->hints.selectivity) trials_[extension->op.get()];
    if (!decides && !combines_inputs(**node) && !(in_database && extension == nullptr && can_move(**node))) continue;
    for (const auto& input : (*node)->inputs) deciding.insert(input.get());
  }
}

Observation Samples::try_function(const NodePtr& node, const Cardinality& input) {
  const auto found = trials_.find(node->as<Extension>()->op.get());
  if (found == trials_.end()) return {};
  Trial& trial = found->second;
  if (!trial.seen) trial = {options_.try_function(node, input), input.expected};
  // Another alternative may give it other rows.
  Observation seen = *trial.seen;
  if (seen.rows && trial.input_rows > 0) seen.rows = *seen.rows * Cardinality::exact(input.expected / trial.input_rows);
  return seen;
}

}  // namespace dalang
