// Forms that stop the statement on some values. Plain SQL has no RAISE, so they ask for a setting that does not exist,
// and its name carries the reason back in the server's error.
#pragma once

#include <string>
#include <string_view>

#include "dalang/sqlgen/dialect.h"
#include "source.h"

namespace dalang::postgres {

namespace feature {
constexpr auto kTextCasts = "casts of text";           ///< DuckDB reads and writes more spellings than the two share.
constexpr auto kRareArguments = "rare arguments";      ///< Such as a position in a text beyond 32 bits.
constexpr auto kWideFloats = "writes of wide floats";  ///< The server has no way to all the digits of one.
constexpr auto kGroupArrays = "groups as arrays";      ///< An array holds at most 1 GB.
}  // namespace feature

/// What a guard needs to know of the call or cast that it stands in. The defaults suit the form of a scalar function.
struct Guarded {
  /// The values that the condition reads. Unless the stop depends on them too, the server stops while it plans.
  std::string operands = "{*}";
  std::string type = "{type}";  ///< Of the result.
};

/// An expression that makes the platform decline `feature` when it is evaluated.
std::string declining(const char* feature, const Guarded& site = {});
/// An expression that fails with `message`, which must be our own text, when it is evaluated.
std::string failing(std::string_view message, const Guarded& site = {});

/// `form`, but the platform declines where `condition` is true. Nothing if it has declined that feature before.
Sql decline_if(const Source& source, const char* feature, std::string_view condition, std::string_view form,
               const Guarded& site = {});
/// `form`, but an error where `condition` is true, as it is in DuckDB.
std::string fail_if(std::string_view condition, std::string_view message, std::string_view form,
                    const Guarded& site = {});

/// A condition that fails with a DataError when it is evaluated. `message` is SQL for its whole text.
std::string refusing(std::string_view message);

/// DuckDB's error().
FunctionRule error_rule();

/// Throws Declined or DataError if the server's error comes from a guard.
void throw_if_guard(const Source& source, std::string_view state, std::string_view message);

}  // namespace dalang::postgres
