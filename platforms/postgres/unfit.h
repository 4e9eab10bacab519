// Stored values that their column's type does not have. The decoder finds those that come out, and the server those
// that it computes with. Both give the same error.
#pragma once

#include "source.h"
#include "table.h"

namespace dalang::postgres {

/// Arrow counts the time of an interval in 64 bits of nanoseconds.
constexpr int kMostHours = 2'562'047;

enum class Unfit : uint8_t { NotFinite, Places, Digits, Dimensions, Hours, Year };

/// `paths` are the stored columns that the value may be from, and `type` is the one that lacks it.
[[noreturn]] void throw_unfit(const Source& source, const std::vector<std::string>& paths, Unfit unfit,
                              const Type& type);

/// SQL that gives `value`, and fails if the stored column `bare` has an excess.
std::string checked_sql(const PostgresTable& table, size_t field, const std::string& bare, const std::string& value);

/// Throws DataError if this message of the server is from a failure of checked_sql().
void throw_if_unfit(const Source& source, std::string_view message);

}  // namespace dalang::postgres
