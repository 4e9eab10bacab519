// SQL for values that go from one engine to another without meeting our decoder or encoder.
#pragma once

#include "query.h"

namespace dalang::postgres {

enum class DirectForm : uint8_t {
  Wire,  ///< The type's wire type.
  Jdbc,  ///< The wire type of its jdbc_type().
};

/// A query for the rows of `query`, whose columns are c0, c1… and then those that `more` selects. It fails on any value
/// that the decoder would refuse, but not with the decoder's message.
std::string checked_rows_sql(const Query& query, DirectForm form, const std::string& more = {});

/// From the wire type of the jdbc_type() to the type's own.
std::string from_jdbc_sql(const std::string& value, const Type& type);

}  // namespace dalang::postgres
