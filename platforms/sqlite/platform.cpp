#include "platform.h"

#include <fmt/format.h>

#include <algorithm>

#include "costs.h"
#include "dalang/plan/properties.h"
#include "dalang/text.h"
#include "representation.h"
#include "result.h"

namespace dalang::sqlite {
namespace {

constexpr auto kTablePrefix = "dalang_input_";

std::optional<std::string> reason_to_only_scan(const std::string& source, const JobEnvironment& job) {
  if (job.settings.source(source).text("pushdown") == "filters") return "sources." + source + ".pushdown is filters";
  if (job.avoided.contains(kWholeFragments)) return "the query is too big for SQLite";
  return {};
}

auto transfer_cost(const TransferProfile& profile) {
  return [profile](const Shipment& shipment) -> std::optional<Cost> {
    const auto has_form = [](const Column& column) { return form_of(column.type) != Form::None; };
    return std::ranges::all_of(shipment.columns, has_form) ? std::optional(profile.of(shipment)) : std::nullopt;
  };
}

/// Whether SQLite could index the values of `expr` over the rows of `node`. It indexes only columns that it holds:
/// those of a table that need no conversion to be compared, and those of a subquery that it cannot merge.
bool is_indexable(const Node& node, const Expr& expr, const Dialect& dialect, const std::string& platform) {
  const auto* ref = expr.as<ColumnRef>();
  if (ref == nullptr) return false;
  if (const auto* scan = node.as<Scan>()) {
    const auto column = std::ranges::find(scan->columns, ref->id, &Column::id);
    if (scan->table->platform != platform || column == scan->columns.end()) return true;
    return !dialect.column(*scan->table, scan->fields[column - scan->columns.begin()], "t").stored.empty();
  }
  if (const auto* project = node.as<Project>()) {
    for (const Computed& computed : project->computed) {
      if (computed.column.id == ref->id) return is_indexable(*node.inputs[0], *computed.expr, dialect, platform);
    }
  } else if (!node.is<Filter>() && !node.is<Join>()) {
    return true;
  }
  return std::ranges::all_of(node.inputs, [&](const NodePtr& input) {
    return !ids_of(input->columns).contains(ref->id) || is_indexable(*input, expr, dialect, platform);
  });
}

/// Whether a join has keys, and SQLite would still try every pair of rows.
bool loops_despite_keys(const Node& node, const Dialect& dialect, const std::string& platform) {
  const Join& join = *node.as<Join>();
  const Exprs keys = join_keys(node);
  const bool runs_as_in = join.kind == JoinKind::Semi && keys.size() == join.conditions.size();
  return !keys.empty() && !runs_as_in && std::ranges::none_of(keys, [&](const ExprPtr& key) {
    return is_indexable(*node.inputs[1], *key->args[1], dialect, platform) ||
           (join.kind == JoinKind::Inner && is_indexable(*node.inputs[0], *key->args[0], dialect, platform));
  });
}

}  // namespace

SqlitePlatform::SqlitePlatform(Connection& connection, const JobEnvironment& job)
    : connection_(connection),
      dialect_(equals_ignoring_case(job.settings.text("time_zone"), "UTC")),
      only_scans_(reason_to_only_scan(connection.source(), job)),
      takes_uploads_(!only_scans_ && job.settings.source(connection.source()).flag("temp_tables")),
      batch_rows_(static_cast<size_t>(job.settings.count("executor.batch_rows"))) {}

std::optional<std::string> SqlitePlatform::refusal(const Node& node) {
  return only_scans_ && !node.is<Scan>() ? only_scans_ : sql_refusal(node, dialect_);
}

std::vector<Method> SqlitePlatform::methods(const NodePtr& node, Estimates& estimates) {
  std::vector<Method> methods = relational_methods(node, name(), kProfile, estimates);
  if (node->is<Join>() && loops_despite_keys(*node, dialect_, name())) {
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

WrittenQuery SqlitePlatform::write(const Fragment& fragment, const std::string& table_prefix) {
  dialect_.set_utf8(connection_.is_utf8());
  const WriteOptions options{
      .input = [&](const Input& input) { return fmt::format("temp.{}{}", table_prefix, input.slot); }};
  return write_sql(fragment.root, dialect_, options, /*stored_outputs=*/true);
}

std::string SqlitePlatform::describe(const Fragment& fragment) { return write(fragment, kTablePrefix).sql; }

std::unique_ptr<SqlitePlatform::Prepared> SqlitePlatform::prepare(const Fragment& fragment) {
  const std::string prefix = fragment.repeated ? fmt::format("{}loop_{}_", kTablePrefix, ++bodies_made_) : kTablePrefix;
  auto prepared = std::make_unique<Prepared>(write(fragment, prefix));
  for (size_t slot = 0; slot < fragment.inputs.size(); ++slot) {
    prepared->inputs.emplace_back(connection_, prefix + std::to_string(slot), fragment.inputs[slot].columns,
                                  fragment.root);
  }
  return prepared;
}

void SqlitePlatform::run(const Fragment& fragment, StageIo& io) {
  // A run that throws keeps nothing, since it may have left a table half filled.
  std::unique_ptr<Prepared> prepared = std::move(kept_[&fragment]);
  const bool is_first = !prepared;
  if (is_first) prepared = prepare(fragment);
  for (size_t slot = 0; slot < fragment.inputs.size(); ++slot) {
    if (is_first || !io.unchanged.at(slot)) prepared->inputs[slot].fill(*io.inputs[slot], io.stop);
  }
  stream_result(connection_, prepared->query, channel_fields(fragment.root->columns), batch_rows_, io);
  if (fragment.repeated) kept_[&fragment] = std::move(prepared);
}

}  // namespace dalang::sqlite
