// What `sources.NAME.read_only` forbids. These throw QueryError.
#pragma once

#include "context/context_state.h"

namespace dalang {

/// `table` is for the message.
void refuse_read_only_source(const RegisteredInstance& source, const std::string& table, const ContextState& context);
/// For the parts of a table's name. One that does not start with its source passes.
void refuse_read_only_table(const std::vector<std::string>& name, const ContextState& context);
/// Refuses a path that is, holds or lies in the file or folder of such a source.
void refuse_read_only_path(const std::filesystem::path& path, const ContextState& context);

}  // namespace dalang
