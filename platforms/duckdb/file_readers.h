// Calls of DuckDB's readers for Parquet and JSON that take all files and rows into account. Left to themselves, they
// cast what comes later to the types of what comes first, and so round it or drop it.
#pragma once

#include "dalang/platform/embedded.h"
#include "files.h"
#include "reader_call.h"
#include "session.h"

namespace dalang::duck {

/// Adds to `remarks` how the files' columns differ.
std::string parquet_reader(const std::vector<DataFile>& files, EmbeddedConnection& connection,
                           std::vector<std::string>& remarks);
std::string json_reader(const std::vector<DataFile>& files, EmbeddedConnection& connection);

/// The user's own call of one of those readers, on the same files as a path would give and with the same care, unless
/// its options say otherwise. Nothing for another function.
std::optional<std::string> careful_call(ReaderCall call, JobDatabase& job);

}  // namespace dalang::duck
