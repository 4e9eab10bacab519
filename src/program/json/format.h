// What reading and writing JSON plans agree on. docs/plans.md describes the format.
#pragma once

#include <array>
#include <set>
#include <unordered_map>

#include "dalang/job.h"

namespace dalang::plans {

constexpr int64_t kVersion = 1;
/// Of lists and objects within each other. It keeps the functions that recurse into them off the end of the stack.
constexpr size_t kMostDepth = 100;

/// An operator's other keys are its arguments, so a version can never get more of these.
constexpr std::array<std::string_view, 6> kOperatorKeys = {"id", "op", "inputs", "hints", "parameters", "arguments"};

/// These are indexed by WriteMode and Format.
constexpr std::array<std::string_view, 4> kModeNames = {"create", "append", "replace", "upsert"};
constexpr std::array<std::string_view, 8> kFormatNames = {"table",   "csv",   "json", "jsonl",
                                                          "parquet", "arrow", "text", "xlsx"};

/// Whether the step's argument `loop` says which loop it belongs to.
inline bool is_loop_state(const Step& step) { return step.op == "variable" || step.op == "iteration"; }

/// For each step, the ids of the loops that must be around it. `steps` has inputs before their readers.
std::unordered_map<const Step*, std::set<int64_t>> enclosing_loops(const std::vector<const Step*>& steps);

/// If two sinks go to one place, a sentence that says which and where.
std::optional<std::string> find_clash(const std::vector<Sink>& sinks);

}  // namespace dalang::plans
