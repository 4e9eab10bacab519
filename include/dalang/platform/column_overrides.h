// The setting `column_types`, which gives columns other types than their declarations do.
#pragma once

#include "dalang/plan/type.h"

namespace DALANG_API dalang {

struct ColumnOverride {
  std::string table;
  std::string column;
  Type type;
};

/// Reads `TABLE.COLUMN TYPE, ...`, with names as SQL writes them. Throws UsageError.
std::vector<ColumnOverride> parse_column_overrides(const std::string& source, std::string_view text);

/// Throws the UsageError for a `problem` with that source's setting.
[[noreturn]] void reject_column_overrides(const std::string& source, const std::string& problem);

/// A name as the setting takes it: in quotes, unless it is plain.
std::string spelled_name(const std::string& name);

}  // namespace DALANG_API dalang
