// The steps in which an operator that does not go element by element runs in workers. worker_expansions.cpp puts
// relational operators between them, and src/worker serves them. Between steps, `rows` is a Blob of packed rows.
#pragma once

namespace dalang::detail::worker_step {

/// The argument of a worker::Call that names its step.
constexpr const char* kArgument = "step";

// These have a kernel as their payload.

/// Elements of the kernel's input `side`, combined first if it can, to (key, rows). The key is a part of the hash, so
/// many keys share one. `rows` starts with a byte for the side.
constexpr const char* kSpread = "spread";
/// Whole runs of those, to what an Accumulate or a Match makes of them.
constexpr const char* kGather = "gather";
/// (rows, rows), to the cross product of each pair.
constexpr const char* kCross = "cross";
/// Any one row, to what an Accumulate makes of the first broadcast.
constexpr const char* kWhole = "whole";

// These need only the fields.

/// Elements to (count, rows), with about `bytes` in each.
constexpr const char* kBlocks = "blocks";
/// Each element to (key, rows), where the key sorts as its first `key_fields` do. It drops all after `most`.
constexpr const char* kSortKeys = "sort_keys";
/// (rows) to elements.
constexpr const char* kUnpack = "unpack";
/// Blocks, as (count, rows, position), to numbered elements. The broadcast has the (count, position) of all blocks.
constexpr const char* kNumber = "number";
/// The same to a sample. Further broadcasts are the numbers of iterations.
constexpr const char* kDraw = "draw";
/// Elements to a Bernoulli sample without a seed.
constexpr const char* kToss = "toss";
/// Elements to counts that add up to their number.
constexpr const char* kCount = "count";

}  // namespace dalang::detail::worker_step
