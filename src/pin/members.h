// What a pinned plan calls each operator and each of its members. Writing and reading both go by this.
//
// The names are the format, so they stay when the structs change. Each struct is taken apart whole, so that a new
// member does not compile until it has a name here.
#pragma once

#include <array>

#include "dalang/plan/plan.h"

namespace dalang::pinning {

template <class Enum, size_t N>
using Spellings = std::array<std::pair<Enum, std::string_view>, N>;

constexpr Spellings<JoinKind, 7> spellings(JoinKind /*any*/) {
  using enum JoinKind;
  return {{{Inner, "inner"},
           {Left, "left"},
           {Full, "full"},
           {Semi, "semi"},
           {Anti, "anti"},
           {Mark, "mark"},
           {Single, "single"}}};
}
constexpr Spellings<Aggregate::Phase, 3> spellings(Aggregate::Phase /*any*/) {
  using enum Aggregate::Phase;
  return {{{Whole, "whole"}, {Partial, "partial"}, {Final, "final"}}};
}
constexpr Spellings<FrameBound::Kind, 4> spellings(FrameBound::Kind /*any*/) {
  using enum FrameBound::Kind;
  return {{{Unbounded, "unbounded"}, {Preceding, "preceding"}, {CurrentRow, "current_row"}, {Following, "following"}}};
}
constexpr Spellings<Frame::Unit, 3> spellings(Frame::Unit /*any*/) {
  return {{{Frame::Unit::Rows, "rows"}, {Frame::Unit::Range, "range"}, {Frame::Unit::Groups, "groups"}}};
}
constexpr Spellings<Frame::Exclude, 4> spellings(Frame::Exclude /*any*/) {
  using enum Frame::Exclude;
  return {{{Nothing, "nothing"}, {CurrentRow, "current_row"}, {Group, "group"}, {Ties, "ties"}}};
}
constexpr Spellings<SetOperation::Kind, 3> spellings(SetOperation::Kind /*any*/) {
  using enum SetOperation::Kind;
  return {{{Union, "union"}, {Intersect, "intersect"}, {Except, "except"}}};
}
constexpr Spellings<LoopVariable::Kind, 3> spellings(LoopVariable::Kind /*any*/) {
  using enum LoopVariable::Kind;
  return {{{Current, "current"}, {History, "history"}, {Iteration, "iteration"}}};
}

/// An operator of each kind that rewritten and placed plans have, under its name.
inline const std::vector<std::pair<Operator, std::string_view>>& stored_operators() {
  static const std::vector<std::pair<Operator, std::string_view>> operators = {
      {Scan{}, "scan"},     {Values{}, "values"},
      {Filter{}, "filter"}, {Project{}, "project"},
      {Join{}, "join"},     {Aggregate{}, "aggregate"},
      {Window{}, "window"}, {Limit{}, "limit"},
      {Sort{}, "sort"},     {SetOperation{}, "set_operation"},
      {Unnest{}, "unnest"}, {Reuse{}, "reuse"},
      {RawSql{}, "sql"},    {Extension{}, "function"},
      {Loop{}, "loop"},     {LoopVariable{}, "variable"},
      {Hinted{}, "hint"},   {Results{}, "results"},
      {Input{}, "input"}};
  return operators;
}

// `io(key, member)` writes or reads a member. The columns that a scan defines come before its filters.

template <class Io>
void members(Io& io, Computed& computed) {
  auto& [column, expr] = computed;
  io("column", column)("expression", expr);
}

template <class Io>
void members(Io& io, SortKey& key) {
  auto& [expr, descending, nulls_first] = key;
  io("expression", expr)("descending", descending)("nulls_first", nulls_first);
}

template <class Io>
void members(Io& io, AggregateCall& call) {
  auto& [column, function, args, distinct, filter, order] = call;
  io("column", column)("call", function)("arguments", args)("distinct", distinct)("order", order);
  io.optional("filter", filter);
}

template <class Io>
void members(Io& io, GroupingCall& call) {
  auto& [column, groups] = call;
  io("column", column)("groups", groups);
}

template <class Io>
void members(Io& io, FrameBound& bound) {
  auto& [kind, offset] = bound;
  io("kind", kind).optional("offset", offset);
}

template <class Io>
void members(Io& io, Frame& frame) {
  auto& [unit, start, end, exclude] = frame;
  io("unit", unit)("start", start)("end", end)("exclude", exclude);
}

template <class Io>
void members(Io& io, WindowCall& window) {
  auto& [call, partition, order, frame, ignore_nulls] = window;
  io("function", call)("partition", partition)("order", order)("frame", frame)("ignore_nulls", ignore_nulls);
}

template <class Io>
void members(Io& io, Hints& hints) {
  auto& [name, platforms, selectivity, cost_ns] = hints;
  io("name", name)("platforms", platforms)("selectivity", selectivity)("cost_ns", cost_ns);
}

template <class Io>
void members(Io& io, Scan& scan) {
  auto& [table, columns, fields, filters] = scan;
  io("table", table)("columns", columns)("filters", filters).field_names("fields", *table, fields);
}

template <class Io>
void members(Io& io, Values& values) {
  auto& [columns, rows] = values;
  io("columns", columns)("rows", rows);
}

template <class Io>
void members(Io& io, Filter& filter) {
  auto& [predicates] = filter;
  io("predicates", predicates);
}

template <class Io>
void members(Io& io, Project& project) {
  auto& [computed] = project;
  io("computed", computed);
}

/// No correlation outlasts the rewrites, and sent keys are stages by the time that a plan is placed.
template <class Io>
void members(Io& io, Join& join) {
  auto& [kind, conditions, tests, mark, correlation, key_source] = join;
  io("kind", kind)("conditions", conditions)("tests", tests);
  if (kind == JoinKind::Mark) io("mark", mark);
}

template <class Io>
void members(Io& io, Aggregate& aggregate) {
  auto& [groups, calls, sets, groupings, phase] = aggregate;
  io("groups", groups)("calls", calls)("sets", sets)("groupings", groupings)("phase", phase);
}

template <class Io>
void members(Io& io, Window& window) {
  auto& [calls] = window;
  io("calls", calls);
}

template <class Io>
void members(Io& io, Limit& limit) {
  io("limit", limit);
}

template <class Io>
void members(Io& io, Sort& sort) {
  auto& [keys, limit] = sort;
  io("keys", keys)("limit", limit);
}

template <class Io>
void members(Io& io, SetOperation& set) {
  auto& [kind, all, columns, sources] = set;
  io("kind", kind)("all", all)("columns", columns)("sources", sources);
}

template <class Io>
void members(Io& io, Unnest& unnest) {
  auto& [lists] = unnest;
  io("lists", lists);
}

template <class Io>
void members(Io& io, Reuse& reuse) {
  auto& [columns, ordered] = reuse;
  io("columns", columns)("ordered", ordered);
}

template <class Io>
void members(Io& io, RawSql& raw) {
  auto& [pieces, sources, names, columns, summary, cpu_ns, ordered] = raw;
  io("sources", sources)("names", names)("columns", columns)("summary", summary)("ordered", ordered);
  io.query("query", pieces);
}

template <class Io>
void members(Io& io, Extension& extension) {
  auto& [op, sources, columns, hints] = extension;
  io("function", op)("sources", sources)("columns", columns)("hints", hints);
}

template <class Io>
void members(Io& io, Loop& loop) {
  auto& [id, sources, iterations, guard, expected_iterations, history, columns, ordered] = loop;
  io("loop", id)("sources", sources)("iterations", iterations)("guard", guard)("history", history);
  io("expected_iterations", expected_iterations)("columns", columns)("ordered", ordered);
}

template <class Io>
void members(Io& io, LoopVariable& reader) {
  auto& [loop, kind, variable, columns, fields] = reader;
  io("loop", loop)("kind", kind)("variable", variable)("columns", columns)("fields", fields);
}

template <class Io>
void members(Io& io, Hinted& hinted) {
  auto& [hints] = hinted;
  io("hints", hints);
}

template <class Io>
void members(Io& io, Results& results) {
  auto& [sources] = results;
  io("sources", sources);
}

template <class Io>
void members(Io& io, Input& input) {
  auto& [slot, columns] = input;
  io("slot", slot)("columns", columns);
}

template <class Io>
void members(Io& /*io*/, Domain& /*never_stored*/) {}
template <class Io>
void members(Io& /*io*/, Held& /*never_stored*/) {}

}  // namespace dalang::pinning
