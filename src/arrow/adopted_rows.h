// Another library's arrays as a source of rows.
#pragma once

#include "dalang/plan/column_source.h"

namespace dalang::ipc {

/// These leave their arguments released, also if they throw.
std::shared_ptr<const ColumnSource> adopt_stream(ArrowArrayStream& stream);
std::shared_ptr<const ColumnSource> adopt_array(ArrowSchema& schema, ArrowArray& array);

}  // namespace dalang::ipc
