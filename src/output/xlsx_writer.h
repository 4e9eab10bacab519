#pragma once

#include "output/write_result.h"

namespace dalang {

/// Throws DataError past a limit of a sheet.
void write_xlsx(const ResultStream& result, ResultWriter& writer, Destination& destination);

}  // namespace dalang
