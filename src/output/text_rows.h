#pragma once

#include "output/result_stream.h"
#include "output/row_writer.h"

namespace dalang {

/// Gives `writer` all rows, with each value as DuckDB casts it to text, and finishes it.
void write_text_rows(const ResultStream& result, bool nested_as_json, const OutputTools& tools, RowWriter& writer);

}  // namespace dalang
