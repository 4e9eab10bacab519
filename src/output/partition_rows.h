// Cuts a result into its partitions.
#pragma once

#include "dalang/platform/storage.h"
#include "output/result_stream.h"

namespace dalang {

/// A value for each key, as DuckDB casts it to text. Nothing is NULL.
using PartitionValues = std::vector<std::optional<std::string>>;

/// Calls `write` once for each partition, with its rows without the keys. The rows are sorted first, on disk if need
/// be, so one file is open at a time however many partitions there are.
void for_each_partition(const ResultStream& result, const std::vector<size_t>& keys, const OutputTools& tools,
                        const Storage& storage, const std::stop_token& stop,
                        const std::function<void(const PartitionValues&, const ResultStream&)>& write);

}  // namespace dalang
