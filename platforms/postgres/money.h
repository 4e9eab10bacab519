// decimal_div on the server.
#pragma once

#include "dalang/sqlgen/dialect.h"

namespace dalang::postgres {

FunctionRule decimal_division_rule();

}  // namespace dalang::postgres
