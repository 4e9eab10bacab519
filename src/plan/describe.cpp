// Operators and plans as text.
#include <fmt/format.h>

#include <array>

#include "dalang/plan/custom.h"
#include "dalang/text.h"

namespace dalang {
namespace {

std::string text(const ExprPtr& expr) { return to_string(*expr); }
std::string text(const Column& column) { return column.name; }
std::string text(const AggregateCall& call);
std::string text(const WindowCall& window);

std::string text(const Computed& computed) {
  const std::string expr = text(computed.expr);
  return expr == computed.column.name ? expr : expr + " as " + computed.column.name;
}

std::string text(const SortKey& key) {
  return text(key.expr) + (key.descending ? " desc" : "") + (key.nulls_first ? " nulls first" : "");
}

std::string text(const Limit& limit) {
  return (limit.count ? std::to_string(*limit.count) : "all") +
         (limit.offset != 0 ? fmt::format(" offset {}", limit.offset) : "");
}

/// The items with a prefix, or nothing when there is none.
template <class T>
std::string list(std::string_view prefix, const std::vector<T>& items) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(text(item));
  return items.empty() ? "" : std::string(prefix) + join(parts, ", ");
}

std::string conjunction(std::string_view prefix, const Exprs& predicates) {
  return predicates.empty() ? "" : std::string(prefix) + text(make_and(predicates));
}

std::string text(const AggregateCall& call) {
  return fmt::format("{}({}{}){}", call.function, call.args.empty() && call.function == "count" ? "*" : "",
                     list(call.distinct ? "distinct " : "", call.args) + list(" order by ", call.order),
                     call.filter ? " filter " + text(call.filter) : "");
}

std::string text(const WindowCall& window) {
  return fmt::format("{} over ({})", text(window.call),
                     trim(list("partition by ", window.partition) + list(" order by ", window.order)));
}

std::string text(const Hints& hints) {
  std::vector<std::string> parts;
  if (!hints.name.empty()) parts.push_back(quote_name(hints.name));
  if (!hints.platforms.empty()) parts.push_back("on " + join(hints.platforms, " or "));
  if (hints.selectivity) parts.push_back(fmt::format("selectivity {}", *hints.selectivity));
  return join(parts, " ");
}

std::string text(const Loop& loop) {
  std::string detail = fmt::format("#{}", loop.id);
  if (loop.iterations) detail += fmt::format(" {}{} times", loop.guard ? "at most " : "", *loop.iterations);
  if (loop.guard) detail += fmt::format(" while variable {} has rows", *loop.guard);
  return loop.history ? detail + ", keeping all values" : detail;
}

std::string text(const LoopVariable& variable) {
  if (variable.kind == LoopVariable::Kind::Iteration) return fmt::format("iteration of loop #{}", variable.loop);
  return fmt::format("{} of loop #{}{} [{}]", variable.variable, variable.loop,
                     variable.kind == LoopVariable::Kind::History ? ", all values" : "", list("", variable.columns));
}

void print(const NodePtr& node, int depth, std::map<const Node*, size_t>& shared, std::string& out) {
  std::string detail = operator_detail(node->op);
  bool descend = true;
  if (node->is<Reuse>()) {
    const auto [entry, added] = shared.emplace(node->inputs[0].get(), shared.size() + 1);
    detail = fmt::format("#{} {}", entry->second, detail);
    descend = added;
  }
  out += fmt::format("{:{}}{}\n", "", depth * 2, trim(operator_name(node->op) + " " + printable(detail)));
  if (!descend) return;
  for (const auto& input : node->inputs) print(input, depth + 1, shared, out);
}

}  // namespace

std::string operator_name(const Operator& op) {
  static constexpr std::array kNames = {"scan",   "values", "filter",   "project", "join",    "domain", "aggregate",
                                        "window", "limit",  "sort",     "union",   "unnest",  "reuse",  "sql",
                                        "",       "loop",   "variable", "hint",    "results", "held",   "input"};
  static_assert(kNames.size() == std::variant_size_v<Operator>);
  if (const auto* extension = std::get_if<Extension>(&op)) return extension->op->name;
  static constexpr std::array kSetNames = {"union", "intersect", "except"};
  const auto* set = std::get_if<SetOperation>(&op);
  return set != nullptr ? kSetNames.at(static_cast<size_t>(set->kind)) : kNames.at(op.index());
}

std::string operator_detail(const Operator& op) {
  static constexpr std::array kJoinKinds = {"inner", "left", "full", "semi", "anti", "mark", "single"};
  const std::string detail = std::visit(
      Overloaded{
          [](const Scan& scan) {
            return scan.table->name + " [" + list("", scan.columns) + "]" + conjunction(" where ", scan.filters);
          },
          [](const Values& values) {
            return fmt::format("{} row{}", values.rows.size(), values.rows.size() == 1 ? "" : "s");
          },
          [](const Filter& filter) { return conjunction("", filter.predicates); },
          [](const Project& project) { return list("", project.computed); },
          [](const Join& join) {
            return kJoinKinds.at(static_cast<size_t>(join.kind)) + conjunction(" on ", join.conditions) +
                   conjunction(" any ", join.tests) + (join.correlation ? " correlated" : "");
          },
          [](const Aggregate& aggregate) {
            return list("", aggregate.calls) + list(" by ", aggregate.groups) +
                   (aggregate.sets.empty() ? "" : fmt::format(" in {} sets", aggregate.sets.size()));
          },
          [](const Window& window) { return list("", window.calls); },
          [](const Limit& limit) { return text(limit); },
          [](const Sort& sort) { return list("", sort.keys) + (sort.limit ? " limit " + text(*sort.limit) : ""); },
          [](const SetOperation& set) { return std::string(set.all ? "all" : "distinct"); },
          [](const Unnest& unnest) { return list("", unnest.lists); },
          [](const RawSql& raw) { return raw.is_whole_query() ? "the whole query" : raw.summary; },
          [](const Extension& extension) { return text(extension.hints) + " " + extension.op->detail; },
          [](const Loop& loop) { return text(loop); },
          [](const LoopVariable& variable) { return text(variable); },
          [](const Hinted& hinted) { return text(hinted.hints); },
          [](const Results&) { return std::string(); },
          [](const auto& other) { return "[" + list("", other.columns) + "]"; },
      },
      op);
  return std::string(trim(detail));
}

std::string to_string(const NodePtr& root) {
  std::map<const Node*, size_t> shared;
  std::string out;
  print(root, 0, shared, out);
  return out;
}

}  // namespace dalang
