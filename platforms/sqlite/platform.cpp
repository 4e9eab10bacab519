#include "platform.h"

#include <fmt/format.h>

#include <algorithm>

#include "costs.h"
#include "dalang/plan/effects.h"
#include "dalang/plan/properties.h"
#include "dalang/text.h"
#include "join_keys.h"
#include "key_bounds.h"
#include "representation.h"
#include "result.h"
#include "write/writer.h"

namespace dalang::sqlite {
namespace {

constexpr auto kTablePrefix = "dalang_input_";
constexpr auto kTooBig = "the query is too big for SQLite";
/// Shorter SQL is within all of SQLite's limits. The nearest is that of 64 tables in a join.
constexpr size_t kShortSql = 2000;

std::optional<std::string> reason_to_only_scan(const std::string& source, const JobEnvironment& job) {
  if (job.settings.source(source).text("pushdown") == "filters") return "sources." + source + ".pushdown is filters";
  if (job.avoided.contains(kWholeFragments)) return kTooBig;
  return {};
}

auto transfer_cost(const TransferProfile& profile) {
  return [profile](const Shipment& shipment) -> std::optional<Cost> {
    const auto has_form = [](const Column& column) { return form_of(column.type) != Form::None; };
    return std::ranges::all_of(shipment.columns, has_form) ? std::optional(profile.of(shipment)) : std::nullopt;
  };
}

bool joins_at_random(const Node& node) {
  const auto* join = node.as<Join>();
  return join != nullptr &&
         std::ranges::any_of(join->conditions, [](const ExprPtr& test) { return is_volatile(*test); });
}

}  // namespace

SqlitePlatform::SqlitePlatform(Connection& connection, const JobEnvironment& job)
    : connection_(connection),
      dialect_(equals_ignoring_case(job.settings.text("time_zone"), "UTC"), !job.avoided.contains(kUnusualText)),
      range_search_(connection, dialect_),
      only_scans_(reason_to_only_scan(connection.source(), job)),
      filters_scans_(!job.avoided.contains(kScanFilters)),
      takes_uploads_(!only_scans_ && job.settings.source(connection.source()).flag("temp_tables")),
      batch_rows_(static_cast<size_t>(job.settings.count("executor.batch_rows"))) {}

std::optional<std::string> SqlitePlatform::refusal(const Node& node) {
  const auto* scan = node.as<Scan>();
  if (scan == nullptr && only_scans_) return only_scans_;
  if (scan != nullptr && !scan->filters.empty() && !filters_scans_) return kTooBig;
  if (joins_at_random(node)) return "it may test a volatile condition once for many pairs of rows";
  return sql_refusal(node, dialect_);
}

std::vector<Method> SqlitePlatform::methods(const NodePtr& node, Estimates& estimates) {
  std::vector<Method> methods = relational_methods(node, name(), kProfile, estimates);
  if (!node->is<Join>()) return methods;
  std::erase_if(methods, [&](const Method& method) {
    return method.looked_up_input && !join_keys(*node).empty() &&
           !searches_index(*node, *method.looked_up_input, name());
  });
  if (loops_despite_keys(*node, name())) {
    const double pairs = estimates.rows(node->inputs[0]).expected * estimates.rows(node->inputs[1]).expected;
    for (Method& method : methods) method.cost.cpu_ns += pairs * kProfile.loop_pair;
  }
  return methods;
}

Rates SqlitePlatform::rates() { return kRates; }

std::vector<Conversion> SqlitePlatform::conversions() {
  std::vector<Conversion> edges = {
      {Channel::output_of(name()), Channel::stream(), true, transfer_cost(kFetch), kRates}};
  if (takes_uploads_) {
    const Channel temp_table{name(), "temp_table", true};
    edges.push_back({Channel::table(), temp_table, false, transfer_cost(kInsert), kRates});
    edges.push_back({temp_table, Channel::input_of(name()), false, transfer_cost({.row = kProfile.scan_row}), kRates});
  }
  return edges;
}

WrittenQuery SqlitePlatform::write(const NodePtr& root, const std::string& table_prefix, bool stored_outputs) {
  dialect_.set_utf8(connection_.is_utf8());
  const WriteOptions options{
      .input = [&](const Input& input) { return fmt::format("temp.{}{}", table_prefix, input.slot); },
      .restrict_scan = [&](const Scan& scan,
                           const std::string& alias) { return range_search_.conditions(scan, alias); }};
  return write_sql(with_checked_keys(root), dialect_, options, stored_outputs);
}

std::string SqlitePlatform::describe(const Fragment& fragment) { return write(fragment.root, kTablePrefix).sql; }

std::unique_ptr<SqlitePlatform::Prepared> SqlitePlatform::prepare(const Fragment& fragment) {
  const std::string prefix = fragment.repeated ? fmt::format("{}loop_{}_", kTablePrefix, ++bodies_made_) : kTablePrefix;
  auto prepared = std::make_unique<Prepared>(write(fragment.root, prefix), prefix);
  for (size_t slot = 0; slot < fragment.inputs.size(); ++slot) {
    prepared->inputs.emplace_back(connection_, prefix + std::to_string(slot), fragment.inputs[slot].columns,
                                  fragment.root);
  }
  return prepared;
}

size_t SqlitePlatform::begin(const std::vector<const Fragment*>& fragments) {
  // The job can be planned again only until it has given rows, so a limit is better met before any stage runs.
  for (const Fragment* fragment : fragments) {
    if (write(fragment->root, kTablePrefix).sql.size() > kShortSql) connection_.prepare(prepare(*fragment)->query.sql);
  }
  // A second connection would not share the snapshot or the temporary tables.
  return 1;
}

void SqlitePlatform::run(const Fragment& fragment, StageIo& io) {
  // A run that throws keeps nothing, since it may have left a table half filled.
  std::unique_ptr<Prepared> prepared = std::move(kept_[&fragment]);
  const bool is_first = !prepared;
  if (is_first) prepared = prepare(fragment);
  for (size_t slot = 0; slot < fragment.inputs.size(); ++slot) {
    if (is_first || !io.unchanged.at(slot)) prepared->inputs[slot].fill(*io.inputs[slot], io.stop);
  }
  const NodePtr bounded = with_key_bounds(fragment.root, prepared->inputs);
  if (io.writer != nullptr) {
    const WrittenQuery rows =
        write(bounded ? bounded : fragment.root, prepared->table_prefix, /*stored_outputs=*/false);
    return static_cast<SqliteWriter&>(*io.writer).write_query(rows.sql, fragment.root->columns, io.stop);
  }
  const WrittenQuery query = bounded ? write(bounded, prepared->table_prefix) : prepared->query;
  stream_result(connection_, query, channel_fields(fragment.root->columns), batch_rows_, io);
  if (fragment.repeated) kept_[&fragment] = std::move(prepared);
}

bool SqlitePlatform::may_decline(const Fragment& fragment) {
  return !writes_all(fragment.root, SqliteDialect(/*zone_is_utc=*/true, /*unusual_text=*/false));
}

}  // namespace dalang::sqlite
