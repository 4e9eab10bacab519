// decimal_div in SQLite: a helper function, and the rule that calls it.
#pragma once

#include "dalang/sqlgen/dialect.h"
#include "functions.h"

namespace dalang::sqlite {

void register_money(const Registrar& registrar);
FunctionRule decimal_division_rule();

}  // namespace dalang::sqlite
