#include "platform.h"

#include <fmt/format.h>
#include <mysqld_error.h>

#include <algorithm>

#include "costs.h"
#include "dalang/plan/effects.h"
#include "dalang/text.h"
#include "errors.h"
#include "result.h"
#include "table.h"
#include "uploads.h"

namespace dalang::mysql {
namespace {

std::string input_table(size_t number, size_t slot) { return fmt::format("dalang_input_{}_{}", number, slot); }

/// Whether the server can neither fail nor warn on this step of an expression.
bool is_sure(const Expr& step) {
  static const std::set<std::string> kSure = {"and",  "or",          "not",      "in",       "is_null", "is_not_null",
                                              "case", "starts_with", "contains", "coalesce", "like",    "ends_with"};
  if (step.as<Cast>() != nullptr) {
    const bool is_exact = step.type.is_exact_number() && step.args[0]->type.is_exact_number();
    return is_exact ? !step_can_raise(step) && step.type.width() < Type::kMaxDecimalWidth
                    : step.type == TypeId::Timestamp;
  }
  const auto* call = step.as<Call>();
  return call == nullptr || is_comparison(step) || kSure.contains(call->function);
}

bool may_warn(const Node& node) {
  bool may = false;
  for_each_expr(node.op, [&](const ExprPtr& expr) { may |= any_part(*expr, std::not_fn(is_sure)); });
  return may;
}

/// Whether the node is a scan on which nothing can go wrong but reading a value.
bool is_sure_scan(const Node& node) {
  const auto* scan = node.as<Scan>();
  if (scan == nullptr || may_warn(node)) return false;
  for (size_t i = 0; i < scan->columns.size(); ++i) {
    const auto uses_it = [&](const ExprPtr& filter) { return uses_any(*filter, {scan->columns[i].id}); };
    const ServerColumn& column = own_table(*scan->table).columns[scan->fields[i]];
    if ((may_misfit(column) || column.kind == ServerColumn::Kind::Spelled) &&
        std::ranges::any_of(scan->filters, uses_it)) {
      return false;
    }
  }
  return true;
}

std::optional<std::string> window_refusal(const WindowCall& window) {
  if (window.ignore_nulls) return "it has no IGNORE NULLS";
  if (window.frame.unit == Frame::Unit::Groups) return "it has no frames of GROUPS";
  const std::string& function = window.call.function;
  const bool needs_order = function.ends_with("rank") || function == "lag" || function == "lead";
  if (needs_order && window.order.empty()) return "it has no " + function + " without an order";
  return std::nullopt;
}

/// What the shared writer would write, but the server lacks or gets wrong.
std::optional<std::string> operator_refusal(const Node& node) {
  constexpr auto kZeros = "it may tell a float's two zeros apart there";
  if (const auto* join = node.as<Join>()) {
    if (join->kind == JoinKind::Full) return "it has no FULL JOIN";
    const auto is_float_key = [](const ExprPtr& test) {
      return (test->calls("=") || test->calls("is_not_distinct")) && test->args[0]->type.is_floating();
    };
    if (std::ranges::any_of(join->conditions, is_float_key) || std::ranges::any_of(join->tests, is_float_key)) {
      return kZeros;
    }
  }
  if (const auto* set = node.as<SetOperation>(); set != nullptr && set->kind != SetOperation::Kind::Union) {
    if (std::ranges::any_of(set->columns, &Type::is_floating, &Column::type)) return kZeros;
  }
  if (const auto* window = node.as<Window>()) {
    for (const WindowCall& call : window->calls) {
      if (auto reason = window_refusal(call)) return reason;
    }
  }
  return std::nullopt;
}

/// For each join that has some of an input's columns among its keys: those columns.
std::vector<std::vector<size_t>> key_columns(const Fragment& fragment, size_t slot) {
  std::set<std::vector<size_t>> indexes;
  const Nodes nodes = post_order(fragment.root);
  for (const NodePtr& input : nodes) {
    if (!input->is<Input>() || input->as<Input>()->slot != slot) continue;
    const auto& columns = input->as<Input>()->columns;
    for (const NodePtr& node : nodes) {
      if (!node->is<Join>()) continue;
      std::vector<size_t> index;
      for (size_t i = 0; i < columns.size(); ++i) {
        const auto is_key = [&](const ExprPtr& test) { return test->calls("=") && uses_any(*test, {columns[i].id}); };
        if (std::ranges::any_of(node->as<Join>()->conditions, is_key)) index.push_back(i);
      }
      indexes.insert(index);
    }
  }
  return {indexes.begin(), indexes.end()};
}

}  // namespace

std::optional<std::string> MysqlPlatform::refusal(const Node& node) {
  if (source_.filters_only && !node.is<Scan>()) return source_.key("pushdown") + " is filters";
  if (!source_.allows(feature::kComputing) && !is_sure_scan(node)) return "it declined to compute in this job";
  if (auto reason = operator_refusal(node)) return reason;
  return sql_refusal(node, dialect_);
}

std::vector<Method> MysqlPlatform::methods(const NodePtr& node, Estimates& estimates) {
  return server_methods(node, source_, estimates);
}

Rates MysqlPlatform::rates() {
  const Connection* connection = link_.existing();
  return server_rates(source_, connection != nullptr ? &connection->server() : nullptr);
}

std::vector<Conversion> MysqlPlatform::conversions() { return server_conversions(source_, rates()); }

WrittenQuery MysqlPlatform::write(const Fragment& fragment, size_t number) const {
  const WriteOptions options{.input = [&](const Input& input) { return input_table(number, input.slot); },
                             .restrict_scan = MysqlDialect::prefix_searches};
  return write_sql(fragment.root, dialect_, options, /*stored_outputs=*/true);
}

std::string MysqlPlatform::describe(const Fragment& fragment) { return write(fragment, 0).sql; }

bool MysqlPlatform::may_decline(const Fragment& fragment) {
  return !std::ranges::all_of(post_order(fragment.root), [](const NodePtr& node) {
    return is_sure_scan(*node) || node->is<Limit>() || (node->is<Project>() && node->as<Project>()->computed.empty());
  });
}

void MysqlPlatform::upload(const Fragment& fragment, size_t number, StageIo& io) {
  for (size_t slot = 0; slot < fragment.inputs.size(); ++slot) {
    const std::string table = input_table(number, slot);
    if (fragment.repeated && filled_.contains(table) && io.unchanged.at(slot)) continue;
    const TempTableShape shape{types_of(channel_fields(fragment.inputs[slot].columns)), key_columns(fragment, slot)};
    filled_.erase(table);
    try {
      fill_temp_table(link_.connection(io.stop), source_, table, shape, *io.inputs[slot], io.stop);
    } catch (const UnsendableValue& error) {
      throw Declined(name(), feature::kUploads, fmt::format("source {}: {}", quote_name(name()), error.what()));
    } catch (const StatementError& error) {
      throw Declined(name(), feature::kUploads, error.what());
    }
    filled_.insert(table);
  }
}

void MysqlPlatform::decline(const Fragment& fragment, const StatementError& error) const {
  const std::string source = quote_name(name());
  if (is_guard_failure(error.reason)) {
    throw Declined(name(), feature::kComputing,
                   fmt::format("source {} met a value that it cannot compute with exactly.", source));
  }
  // MySQL reads a temporary table only once in a query.
  const bool is_about_inputs = error.code == ER_CANT_REOPEN_TABLE && !fragment.inputs.empty();
  throw Declined(name(), is_about_inputs ? feature::kUploads : feature::kComputing, error.what());
}

void MysqlPlatform::run(const Fragment& fragment, StageIo& io) {
  const size_t number = fragment.repeated ? numbers_.try_emplace(&fragment, numbers_.size() + 1).first->second : 0;
  upload(fragment, number, io);
  const std::vector<Field> fields = channel_fields(fragment.root->columns);
  // Warnings come after the last row, for which a consumer with a limit would not wait.
  const bool holds =
      std::ranges::any_of(post_order(fragment.root), [](const NodePtr& node) { return may_warn(*node); });
  HeldRows held(fields, source_.storage);
  HeldRowsSink holder(held);
  try {
    stream_result(link_.connection(io.stop), source_, write(fragment, number), fields, holds ? holder : io.output,
                  io.stop);
  } catch (const StatementError& error) {
    if (error.is_denial() || !may_decline(fragment)) throw;
    decline(fragment, error);
  }
  for (size_t i = 0; i < held.batches(); ++i) io.output.push(held.at(i));
}

// The tables go with the connection, or are replaced by those of its next job.
void MysqlPlatform::end() {
  numbers_.clear();
  filled_.clear();
}

}  // namespace dalang::mysql
